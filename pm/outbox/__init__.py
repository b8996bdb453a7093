"""Emails, attempts, the ledger, proof and suppression. Every change of an email's status is written here."""
