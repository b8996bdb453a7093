"""Takes due emails from the outbox to the mail server."""
