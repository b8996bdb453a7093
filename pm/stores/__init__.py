"""Stores, sources, the mail server, settings, and the base of all definitions."""
