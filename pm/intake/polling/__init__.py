"""Asks a shop's API for what has changed, or for all of its past orders."""
