"""Follows a rule that offers choices: who is affected, who was told, what they answered, and what was put right."""
