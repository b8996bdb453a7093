"""Emails that follow another email, and emails that a new order makes needless."""
