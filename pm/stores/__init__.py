"""Stores, sources, the mail server, and the settings reader."""
