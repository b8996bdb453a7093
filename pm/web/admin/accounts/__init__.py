"""Signing in, and the pages that guard an account."""
