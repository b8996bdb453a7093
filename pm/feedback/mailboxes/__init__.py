"""Mailboxes that bounces come back to, read over IMAP."""
