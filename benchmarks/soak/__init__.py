"""Orders arrive at the real processes while faults strike them. Afterwards, the log is held against the mail server."""
