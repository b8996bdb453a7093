"""Mail to past buyers."""
