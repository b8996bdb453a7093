"""Signing in to Microsoft 365 and Google with OAuth 2, for SMTP and IMAP alike."""
