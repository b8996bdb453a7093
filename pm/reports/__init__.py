"""Answers "why?" from the stored orders: before a rule runs, and after."""
