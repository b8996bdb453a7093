"""Turns a rule and an order into an email or a success-page block. Nothing here sends."""
