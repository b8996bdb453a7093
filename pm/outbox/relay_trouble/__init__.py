"""What the workers share about a mail server that is down or refuses emails."""
