"""Faults strike the real processes while they send. Afterwards, the log is held against what others saw."""
