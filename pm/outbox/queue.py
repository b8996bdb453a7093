"""Puts emails into the queue, and keeps the waiting ones in step with their orders."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import case, or_, select, update

from pm import clock
from pm.addresses import address_key, is_valid
from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.extensions.reason import Reason
from pm.matching.candidates import live_line_ids
from pm.orders.items import Item
from pm.orders.models import Order
from pm.orders.record import OrderRecord
from pm.outbox import ledger, reasons, transitions
from pm.outbox.cancel import cancel
from pm.outbox.models import IS_PENDING, UNCLAIMED, Email, Status
from pm.rules.models import Rule
from pm.stores.lookup import buyer_key

_WAITING = (
    select(Email.id, Email.order_id, Email.store_id, Email.recipient, Email.corrected, Email.items)
    .where(one_of(Email.order_id, "orders"), Email.finished_at.is_(None))
    .order_by(Email.id)  # the order in which senders lock them
    .with_for_update(key_share=True)
)


@dataclass(frozen=True)
class NewEmail:
    rule: Rule
    order_id: int
    store_id: int
    recipient: str
    items: list[Item]
    due_at: datetime
    trigger: str | None = None
    event_ref: str | None = None
    mailing_id: int | None = None
    skip_reason: Reason | None = None  # why it is Cancelled from the start

    def row(self) -> dict[str, Any]:
        now, problem = clock.now(), self.skip_reason or address_problem(self.recipient)
        return {
            "rule_id": self.rule.id,
            "rule_name": self.rule.name,
            "order_id": self.order_id,
            "store_id": self.store_id,
            "mailing_id": self.mailing_id,
            "bulk": self.mailing_id is not None,
            "buyer_key": buyer_key(self.recipient) if self.mailing_id and self.recipient else None,
            "trigger": self.trigger,
            "event_ref": self.event_ref,
            "items": self.items,
            "recipient": self.recipient,
            "recipient_key": address_key(self.recipient),
            "status": Status.CANCELLED if self.skip_reason else Status.FAILED if problem else Status.PENDING,
            "error": problem,
            "created_at": now,
            "scheduled_at": self.due_at,
            "finished_at": now if problem else None,
        }


def address_problem(address: str) -> Reason | None:
    if not address:
        return reasons.NO_ADDRESS
    return None if is_valid(address) else reasons.INVALID_ADDRESS


def queue_once(source_id: int, new_emails: Mapping[tuple[str, int], NewEmail]) -> Collection[tuple[str, int]]:
    """Queues the emails that are not in the ledger yet, and returns their keys: external id and rule id."""
    if not new_emails:
        return ()
    entry = {"source_id": source_id}
    new = ledger.cover(
        [
            entry | {"external_id": external_id, "rule_id": rule_id, "store_id": new_email.store_id, "buyer_key": key}
            for (external_id, rule_id), new_email in new_emails.items()
            for key in [buyer_key(new_email.recipient)]
        ]
    )
    insert_emails([new_email for key, new_email in new_emails.items() if key in new])
    return new


def insert_emails(new_emails: Sequence[NewEmail]) -> None:
    transitions.create([new_email.row() for new_email in new_emails])


def follow_orders(records: Sequence[OrderRecord]) -> None:
    """Cancels or readdresses the waiting emails of orders that have changed."""
    by_id = {record.id: record for record in records}
    for email in connection().execute(_WAITING, {"orders": list(by_id)}).all() if by_id else ():
        record = by_id[email.order_id]
        assert record.snapshot
        if any(item["order_id"] != record.id for item in email.items):
            continue  # a mailing's email for several orders, which the sender checks together
        live = live_line_ids(record.lines)
        address = email.recipient if email.corrected else record.snapshot.customer.email.strip() or email.recipient
        if record.erased:
            cancel(Email.id == email.id, reasons.ERASED)
        elif record.state in reasons.ORDER_CLOSED:
            cancel(Email.id == email.id, reasons.ORDER_CLOSED[record.state])
        elif not any(item["line_id"] in live for item in email.items):
            cancel(Email.id == email.id, reasons.LINES_GONE)
        elif (address, record.store_id) != (email.recipient, email.store_id):
            _redirect(email.id, address, record.store_id)


def catch_up(email_ids: Collection[int]) -> None:
    """Applies changes of address or store that these emails missed while they were handed over."""
    moved = or_(Order.email != Email.recipient, Order.store_id != Email.store_id)
    query = select(Email.id, Order.email, Order.store_id).join(Order, Order.id == Email.order_id)
    query = query.where(Email.id.in_(email_ids), Email.token.is_(None), ~Email.bulk, Order.email != "", moved)
    for email in connection().execute(query).all():
        _redirect(*email)


def _redirect(email_id: int, address: str, store_id: int) -> None:
    """A worker that holds the email has read the old address, and loses its claim.

    One that is handed over keeps its address, by which the next claim knows who is about to receive it.
    """
    changes = {
        Email.recipient: case((Email.corrected, Email.recipient), else_=address),
        Email.recipient_key: case((Email.corrected, Email.recipient_key), else_=address_key(address)),
        Email.store_id: case((Email.bulk, Email.store_id), else_=store_id),  # it is part of a mailing's unique key
    }
    statement = update(Email).where(Email.id == email_id, IS_PENDING, Email.marked_at.is_(None))
    connection().execute(statement.values(changes).values(UNCLAIMED))
