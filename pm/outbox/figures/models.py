from datetime import datetime
from enum import StrEnum

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import BigId, Model, partial_index


class Figure(StrEnum):
    MATCHED = "matched"
    SENT = "sent"
    DELIVERED = "delivered"
    BOUNCED = "bounced"
    OPTED_OUT = "opted_out"
    DOWNLOADED = "downloaded"


class RuleCount(Model):
    """What one transaction added to a rule's figures, or took back. It names no buyer and no order."""

    __tablename__ = "rule_counts"
    __table_args__ = (Index(None, "rule_id", "start"), partial_index("ix_rule_counts_new", "id", where="NOT merged"))

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    rule_id: Mapped[int]
    start: Mapped[datetime] = mapped_column(index=True)  # of a quarter of an hour, which no time zone's midnight cuts
    merged: Mapped[bool]  # the sum of several rows
    matched: Mapped[int]
    sent: Mapped[int]
    delivered: Mapped[int]
    bounced: Mapped[int]
    opted_out: Mapped[int]
    downloaded: Mapped[int]
