from datetime import datetime

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.audited import SECRET, UNAUDITED
from pm.extensions.database import IDS_NEVER_REUSED, Model
from pm.extensions.marks import personal
from pm.extensions.reason import Reason
from pm.stores.models import SavedLogin


class LastReport(Model):
    """The latest request of each kind, by which an admin sees that the set-up works."""

    __tablename__ = "last_reports"

    kind: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    reports: Mapped[int]
    matched: Mapped[int]  # those about an email of ours
    confirmation_url: Mapped[str | None] = mapped_column(info=SECRET)


class Mailbox(SavedLogin):
    """A mailbox that bounces come back to, and how far it has been read."""

    __tablename__ = "mailboxes"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    username: Mapped[str] = mapped_column(nullable=False)
    folder: Mapped[str]
    uid_validity: Mapped[int] = mapped_column(BigInteger, info=UNAUDITED)
    last_uid: Mapped[int] = mapped_column(BigInteger, info=UNAUDITED)
    due_at: Mapped[datetime] = mapped_column(info=UNAUDITED)
    read_at: Mapped[datetime | None] = mapped_column(info=UNAUDITED)
    error: Mapped[Reason | None] = mapped_column(info=UNAUDITED)  # of the latest try


class UnreadableReport(Model):
    __tablename__ = "unreadable_reports"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    at: Mapped[datetime]
    error: Mapped[str]  # names fields, and never their values
    body: Mapped[str] = mapped_column(info=personal())
