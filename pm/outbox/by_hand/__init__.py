"""What an admin does to emails: Resend, Cancel and Send now. `outbox.actions` audits and commits it."""
