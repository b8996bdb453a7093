"""A recall's own record, which outlasts the log. Names and addresses stay on the orders, so erasing those is enough."""

from datetime import date, datetime
from enum import StrEnum

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.extensions.database import IDS_NEVER_REUSED, BigId, Model
from pm.extensions.reason import Reason
from pm.orders.items import Item


class Reach(StrEnum):
    """What became of an email. A buyer has the highest of their emails'. From the lowest to the highest."""

    NOT_REACHED = "not_reached"
    IN_DOUBT = "in_doubt"
    PENDING = "pending"
    REACHED = "reached"
    DELIVERED = "delivered"


BY_EMAIL = (Reach.REACHED, Reach.DELIVERED)


class Step(StrEnum):
    ANSWERED = "answered"
    CORRECTED = "corrected"
    POSTED = "posted"
    UNPOSTED = "unposted"
    REMINDED = "reminded"


class Recall(Model):
    __tablename__ = "recalls"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # the rule's, which may be deleted
    name: Mapped[str]
    rule_version: Mapped[int | None]  # at which the rule's earlier emails were last looked for
    reminder_id: Mapped[int | None]  # the mailing whose reminders are being queued
    reminded_up_to: Mapped[int | None] = mapped_column(BigId)  # its cursor, a buyer's id


class RecallBuyer(Model):
    """One address in one store, as in a mailing."""

    __tablename__ = "recall_buyers"
    __table_args__ = (Index(None, "recall_id", "id"), IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    recall_id: Mapped[int]
    store_id: Mapped[int]
    order_id: Mapped[int] = mapped_column(BigId)  # the one that they are listed under
    emails: Mapped[dict[str, str]]  # each one's `Reach` by its id, since the log may be pruned
    reach: Mapped[str]
    email_id: Mapped[int | None] = mapped_column(BigId)  # the latest email with that reach
    reason: Mapped[Reason | None]  # why it did not arrive, without detail
    reminders: Mapped[list[int]]  # the ids of those that the mail server accepted
    posted_at: Mapped[datetime | None]
    choice: Mapped[str | None]
    responded_at: Mapped[datetime | None]
    units: Mapped[int]  # both are the sums of the lines'
    units_corrected: Mapped[int]
    changed_at: Mapped[datetime]

    lines: Mapped[list["RecallLine"]] = relationship(lazy="selectin", order_by="RecallLine.id")
    history: Mapped[list["RecallEvent"]] = relationship(order_by="RecallEvent.id", viewonly=True)

    @property
    def is_told(self) -> bool:
        return self.reach in BY_EMAIL or self.posted_at is not None

    @property
    def is_corrected(self) -> bool:
        return 0 < self.units <= self.units_corrected

    @property
    def may_answer(self) -> bool:
        """Work on the first unit fixes the choice."""
        return not (self.units_corrected if self.choice else self.is_corrected)


class RecallLine(Model):
    """An affected line of an order. It stays when the line is refunded, since that may be the remedy."""

    __tablename__ = "recall_lines"

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    buyer_id: Mapped[int] = mapped_column(BigId, ForeignKey("recall_buyers.id", ondelete="CASCADE"), index=True)
    order_id: Mapped[int] = mapped_column(BigId, index=True)
    item: Mapped[Item] = mapped_column(JSON)  # without its attributes
    units: Mapped[int]
    units_corrected: Mapped[int]
    serial_keys: Mapped[list[str]]  # salted hashes of the corrected units' numbers, so that none counts twice


class RecallEvent(Model):
    __tablename__ = "recall_events"

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    buyer_id: Mapped[int] = mapped_column(BigId, ForeignKey("recall_buyers.id", ondelete="CASCADE"), index=True)
    at: Mapped[datetime] = mapped_column(default=clock.now)
    step: Mapped[str]
    value: Mapped[str | None]  # the choice, or the number of corrected units
    staff: Mapped[str | None]  # who entered it


class RecallDay(Model):
    """By how much a figure rose or fell on one day, in UTC. Only today's rows are ever written."""

    __tablename__ = "recall_days"

    recall_id: Mapped[int] = mapped_column(primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    figure: Mapped[str] = mapped_column(primary_key=True)
    buyers: Mapped[int]
    units: Mapped[int]
