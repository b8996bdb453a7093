"""Decides which lines of an order a rule is about. Standard library only."""
