from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import BigId, Model
from pm.extensions.reason import Reason


class Outage(Model):
    """A row for each mail server whose trouble holds mail back."""

    __tablename__ = "outage"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # the server's
    since: Mapped[datetime]
    tried_at: Mapped[datetime]
    error: Mapped[Reason]
    server: Mapped[str | None]  # a fingerprint of the one that failed; the pause holds for no other
    probe: Mapped[str | None]  # the token of the claim that tries it


class Refusal(Model):
    """Records that the mail server refused an email, when the fault may be the server's."""

    __tablename__ = "refusals"

    email_id: Mapped[int] = mapped_column(
        BigId, ForeignKey("emails.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    server_id: Mapped[int] = mapped_column(server_default="1")
    at: Mapped[datetime]
    mailbox: Mapped[bool]  # it called the mailbox unknown
    settled: Mapped[bool]  # it has accepted another email since
    rounds: Mapped[int]  # how many refusals of this email were settled
