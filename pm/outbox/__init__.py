"""Emails, attempts, the ledger, proof and suppression."""
