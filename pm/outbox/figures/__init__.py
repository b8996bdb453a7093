"""What became of each rule's emails, in counts that outlast the log."""
