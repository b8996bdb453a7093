"""Moves an installation to a new PostgreSQL database."""
