from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm.extensions.audited import UNAUDITED, Audited
from pm.extensions.cache import Cached
from pm.extensions.database import IDS_NEVER_REUSED, BigId, Model
from pm.extensions.marks import ENCRYPTED, personal
from pm.extensions.reason import Reason

MESSAGES_KEPT_FOR = timedelta(days=30)  # after the last try


class WebhookEvent(StrEnum):
    SENT = "email.sent"
    FAILED = "email.failed"
    CANCELLED = "email.cancelled"
    DELIVERED = "email.delivered"
    BOUNCED = "email.bounced"
    COMPLAINED = "email.complained"
    OPTED_OUT = "buyer.opted_out"
    RESPONDED = "buyer.responded"


class MessageState(StrEnum):
    PENDING = "pending"
    ACCEPTED = "accepted"
    FAILED = "failed"


class Webhook(Audited, Cached, Model):
    """A receiver, and the events that it is told of."""

    __tablename__ = "webhooks"
    __table_args__ = IDS_NEVER_REUSED
    cache_name = "stores"

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    url: Mapped[str]
    encrypted_secret: Mapped[str] = mapped_column(info=ENCRYPTED)
    events: Mapped[list[str]]
    active: Mapped[bool]
    lease_until: Mapped[datetime | None] = mapped_column(info=UNAUDITED)  # while a worker posts to it
    error: Mapped[Reason | None] = mapped_column(info=UNAUDITED)  # of the latest try


class WebhookMessage(Model):
    """One event for one receiver. Erasing its buyer or its order deletes it."""

    __tablename__ = "webhook_messages"
    __table_args__ = (Index(None, "webhook_id", "state", "due_at"), Index(None, "webhook_id", "id"), IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    webhook_id: Mapped[int]  # no foreign key, or deleting a webhook could fail the commit of an email's outcome
    public_id: Mapped[str]  # the header webhook-id; random, since a restored database gives out its ids again
    type: Mapped[str]
    body: Mapped[str] = mapped_column(info=personal(exported=False))
    buyer_key: Mapped[str] = mapped_column(index=True)
    order_id: Mapped[int | None] = mapped_column(BigId, index=True)
    created_at: Mapped[datetime]
    state: Mapped[str]
    failures: Mapped[int]  # since it was queued or replayed
    due_at: Mapped[datetime]  # of the next try, or else of the last

    tries: Mapped[list["WebhookTry"]] = relationship(order_by="WebhookTry.id", viewonly=True)


class WebhookTry(Model):
    __tablename__ = "webhook_tries"

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    message_id: Mapped[int] = mapped_column(BigId, ForeignKey("webhook_messages.id", ondelete="CASCADE"), index=True)
    at: Mapped[datetime]
    milliseconds: Mapped[int]
    result: Mapped[Reason]  # never the reply's body, which may quote a buyer
