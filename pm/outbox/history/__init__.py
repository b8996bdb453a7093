"""What was sent, for the log, the proof and the overview."""
