"""The queue and the log: emails, the mailings that queue them, their attempts, and what relays report of those."""

from datetime import date, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint, false, literal_column
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.extensions.database import IDS_NEVER_REUSED, BigId, KeyText, Model, partial_index
from pm.extensions.marks import blank, personal, without_detail
from pm.extensions.reason import Reason
from pm.orders.items import Item, without_attributes
from pm.orders.models import Order


class Status(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Result(StrEnum):
    """What an entry of an email's history records."""

    ACCEPTED = "accepted"
    FAILED = "failed"  # certainly not delivered
    DOUBTFUL = "doubtful"  # handed over, with no answer
    INTERRUPTED = "interrupted"  # its worker's lease expired after the hand-off; a late outcome replaces this
    READDRESSED = "readdressed"  # no attempt: an admin corrected the address, and this is the old one


MAY_HAVE_ARRIVED = (Result.ACCEPTED, Result.DOUBTFUL, Result.INTERRUPTED)


class Delivery(StrEnum):
    """What was reported of an attempt after the mail server took it. From the lowest to the highest."""

    DELAYED = "delayed"
    DELIVERED = "delivered"
    BOUNCED = "bounced"
    COMPLAINED = "complained"


REMINDER = "reminder"  # as an email's trigger
IS_TROUBLED = "delivery IN ('bounced', 'complained')"


class Email(Model):
    """Both the queue and the log."""

    __tablename__ = "emails"
    __table_args__ = (
        partial_index("uq_emails_order", "rule_id", "order_id", where="mailing_id IS NULL", unique=True),
        partial_index(
            "uq_emails_mailing", "mailing_id", "store_id", "buyer_key", where="mailing_id IS NOT NULL", unique=True
        ),
        partial_index(
            "ix_emails_queue", "status", "bulk", "scheduled_at", "id", "store_id", where="status = 'pending'"
        ),
        partial_index("ix_emails_mailing", "mailing_id", "id", where="mailing_id IS NOT NULL"),
        partial_index("ix_emails_leased", "lease_until", where="lease_until IS NOT NULL"),
        partial_index("ix_emails_finished", "status", "finished_at", where="finished_at IS NOT NULL"),
        partial_index("ix_emails_lacking", "order_id", where="lacks_documents_for IS NOT NULL"),
        partial_index("ix_emails_diverted", "created_at", "id", where="diverted_to IS NOT NULL"),
        partial_index("ix_emails_troubled", "mailing_id", "delivery", "sent_at", where=IS_TROUBLED),
        partial_index("ix_emails_recount", "rule_id", "id", where="recount IS TRUE"),
        # The log reads each filter, also with a status or a range of days, from one of these.
        Index(None, "created_at", "id"),
        Index(None, "status", "created_at", "id"),
        Index(None, "rule_id", "created_at", "id", "status"),
        Index(None, "store_id", "created_at", "id", "status"),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    rule_id: Mapped[int]  # the rule and the store may be deleted; their ids are never reused
    store_id: Mapped[int]
    rule_name: Mapped[str]
    order_id: Mapped[int] = mapped_column(BigId, ForeignKey("orders.id"), index=True)
    mailing_id: Mapped[int | None]
    bulk: Mapped[bool]  # a mailing's: goes after orders' emails
    trigger: Mapped[str | None]
    event_ref: Mapped[str | None]  # with the trigger, names the invoice or shipment
    items: Mapped[list[Item]] = mapped_column(JSON, info=personal(without_attributes))
    lacks_documents_for: Mapped[str | None]  # the SKUs that were added after it went, and need another document

    recipient: Mapped[str] = mapped_column(info=personal(blank))
    recipient_key: Mapped[str] = mapped_column(KeyText, index=True, info=personal(blank, exported=False))
    buyer_key: Mapped[str | None]  # only of a mailing's emails, to keep them unique
    corrected: Mapped[bool] = mapped_column(default=False)  # an admin set the recipient
    forced: Mapped[bool] = mapped_column(default=False)  # an admin asked for it, so it may be a repeat

    status: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[Reason | None] = mapped_column(info=personal(without_detail, exported=False))
    note: Mapped[Reason | None]
    created_at: Mapped[datetime]
    scheduled_at: Mapped[datetime]
    sent_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]  # when it left Pending

    delivery: Mapped[str | None]  # of the latest attempt
    delivery_reply: Mapped[Reason | None] = mapped_column(info=personal(without_detail, exported=False))
    # Reports that came before the outcome of the send. Recording the outcome applies them.
    early_reports: Mapped[list[dict[str, Any]] | None] = mapped_column(
        JSON(none_as_null=True), info=personal(lambda _: None, exported=False)
    )
    # Whether it has changed since its recall counted it. None for an email of no recall.
    recount: Mapped[bool | None]

    token: Mapped[str | None]  # of the claim
    lease_until: Mapped[datetime | None]
    marked_at: Mapped[datetime | None]  # from then on, the mail server may have the message
    diverted_to: Mapped[str | None]  # by Test Mode, at the latest hand-off
    # What the hand-off would prove. Its attempt gets this if the worker is lost.
    unconfirmed_proofs: Mapped[list[dict[str, Any]] | None] = mapped_column(JSON(none_as_null=True))
    expired_leases: Mapped[int] = mapped_column(default=0)  # leases in a row that ran out

    order: Mapped[Order] = relationship(viewonly=True)
    history: Mapped[list["Attempt"]] = relationship(order_by="Attempt.id", viewonly=True)


# A literal, since neither database uses a partial index for a bound value.
IS_PENDING = Email.status == literal_column("'pending'")
AWAITS_RECOUNT = Email.recount.is_(literal_column("TRUE"))
UNCLAIMED = {"token": None, "lease_until": None, "marked_at": None, "unconfirmed_proofs": None}


class Mailing(Model):
    """A rule's email for past buyers. It counts them, checks that count once an admin agrees, and then queues."""

    __tablename__ = "mailings"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    rule_id: Mapped[int]
    rule_name: Mapped[str]
    rule_version: Mapped[int]  # as it was counted
    # The rule's, as they were counted, so that an edit cannot change whom a confirmed mailing reaches.
    conditions: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    text: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # likewise the template's: see `frozen_text`
    send_at: Mapped[datetime | None]  # none of its emails is due before then
    since: Mapped[date | None]  # both days are included, in each store's time zone
    until: Mapped[date | None]
    outdated: Mapped[bool]  # only for buyers whose copy of a document has been replaced
    document: Mapped[str | None]  # with `outdated`, the code of the one document that counts
    with_unknown_lots: Mapped[bool] = mapped_column(server_default=false())  # also for buyers whose lot is not known
    is_reminder: Mapped[bool] = mapped_column(server_default=false())  # a recall queues its emails

    in_progress: Mapped[bool]
    steps: Mapped[int]  # so that of two workers who took the same step, only one commits it
    # The cursor, which is cleared when a scan ends.
    last_email_key: Mapped[str] = mapped_column(info=personal(exported=False))
    last_order_id: Mapped[int] = mapped_column(BigId)
    tally: Mapped[dict[str, int]]  # this scan's buyers, counted by decision
    unknown_lots: Mapped[int] = mapped_column(server_default="0")  # of the buyers that the count would mail
    sample: Mapped[list[int]]  # the orders of one buyer, for the preview
    expected: Mapped[int] = mapped_column(default=0)  # the count that was confirmed
    fingerprint: Mapped[str] = mapped_column(server_default="")  # of the emails that the count would queue
    agreed_fingerprint: Mapped[str | None]  # the one that the admin saw, until the check of it ends

    counted_at: Mapped[datetime]
    agreed_at: Mapped[datetime | None]  # becomes `confirmed_at` if the check finds the same buyers
    requested_at: Mapped[datetime | None]  # set in place of that, if a second user must approve it
    confirmed_at: Mapped[datetime | None]
    confirmed_by: Mapped[str | None]
    approved_by: Mapped[str | None]
    stopped_at: Mapped[datetime | None]
    pause_reason: Mapped[Reason | None]  # while its emails are held, for bounces or complaints
    resumed_at: Mapped[datetime | None]

    @property
    def awaits_approval(self) -> bool:
        return bool(self.requested_at and not self.confirmed_at)

    @property
    def is_scheduled(self) -> bool:
        return bool(self.send_at and self.send_at > clock.now())


class Attempt(Model):
    __tablename__ = "attempts"
    __table_args__ = (
        UniqueConstraint("email_id", "token"),
        Index(None, "result", "at", "id"),
        partial_index("ix_attempts_relay_id", "relay_id", where="relay_id IS NOT NULL"),
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    email_id: Mapped[int] = mapped_column(BigId, ForeignKey("emails.id", ondelete="CASCADE"))
    token: Mapped[str | None]
    at: Mapped[datetime]
    result: Mapped[str]
    recipient: Mapped[str] = mapped_column(info=personal(blank))
    diverted_to: Mapped[str | None]
    reply: Mapped[Reason] = mapped_column(info=personal(without_detail))  # the mail server's, or else the error
    relay_id: Mapped[str | None] = mapped_column(info=personal(lambda _: None, exported=False))  # from the reply
    template_id: Mapped[int | None]  # no foreign key, since the log outlives a template
    template_version: Mapped[int | None]
    delivery: Mapped[str | None]  # by the highest of its reports
    # Of an attempt in doubt: its proof, should a report show that the mail server took the message.
    unconfirmed_proofs: Mapped[list[dict[str, Any]] | None] = mapped_column(JSON(none_as_null=True))

    reports: Mapped[list["DeliveryReport"]] = relationship(order_by="DeliveryReport.at", viewonly=True)


class DeliveryReport(Model):
    """An attempt has at most one of each `ReportKind`."""

    __tablename__ = "delivery_reports"

    attempt_id: Mapped[int] = mapped_column(BigId, ForeignKey("attempts.id", ondelete="CASCADE"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime]  # when it came
    reply: Mapped[Reason] = mapped_column(info=personal(without_detail))
