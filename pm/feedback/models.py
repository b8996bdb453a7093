from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.audited import SECRET
from pm.extensions.database import IDS_NEVER_REUSED, Model
from pm.extensions.marks import personal


class LastReport(Model):
    """The latest request of each kind, by which an admin sees that the set-up works."""

    __tablename__ = "last_reports"

    kind: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    reports: Mapped[int]
    matched: Mapped[int]  # those about an email of ours
    confirmation_url: Mapped[str | None] = mapped_column(info=SECRET)


class UnreadableReport(Model):
    __tablename__ = "unreadable_reports"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    at: Mapped[datetime]
    error: Mapped[str]  # names fields, and never their values
    body: Mapped[str] = mapped_column(info=personal())
