"""What each shop has delivered, and what became of it."""

from pm.intake.deliveries.kept import erase_payloads, payloads_mentioning

__all__ = ["erase_payloads", "payloads_mentioning"]
