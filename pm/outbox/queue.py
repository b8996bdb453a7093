"""Puts emails into the queue, once for each rule and order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from pm import clock
from pm.addresses import address_key, is_valid
from pm.extensions.bulk import Insertion, insert_together
from pm.extensions.reason import Reason
from pm.orders.items import Item
from pm.outbox import ledger, reasons, transitions
from pm.outbox.models import Status
from pm.rules.hours import within_hours
from pm.rules.models import Rule
from pm.stores.lookup import buyer_key
from pm.stores.models import Store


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
    corrected: bool = False  # an admin set the recipient
    skip_reason: Reason | None = None  # why it is Cancelled from the start

    @classmethod
    def for_order(cls, rule: Rule, order: Any, items: list[Item], due_at: datetime, **others: Any) -> Self:
        return cls(rule, order.id, order.store_id, order.email, items, due_at, **others)

    def ledger_entry(self, source_id: int, external_id: str) -> dict[str, Any]:
        key = {"source_id": source_id, "external_id": external_id, "rule_id": self.rule.id}
        return key | {"store_id": self.store_id, "buyer_key": buyer_key(self.recipient)}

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
            "corrected": self.corrected,
            "recipient_key": address_key(self.recipient),
            "status": Status.CANCELLED if self.skip_reason else Status.FAILED if problem else Status.PENDING,
            "error": problem,
            "recount": True if self.rule.choices else None,
            "created_at": now,
            "scheduled_at": self.due_at,
            "finished_at": now if problem else None,
        }


def due_after(trigger_at: datetime, rule: Rule, store: Store | None) -> datetime:
    """After the rule's delay, and within its sending hours."""
    due_at = trigger_at + timedelta(minutes=rule.delay_minutes)
    return within_hours(rule.hours, due_at, store.timezone if store else "UTC")


def address_problem(address: str) -> Reason | None:
    if not address:
        return reasons.NO_ADDRESS
    return None if is_valid(address) else reasons.INVALID_ADDRESS


def queue_once(
    source_id: int, new_emails: Mapping[tuple[str, int], NewEmail], along: Sequence[Insertion] = ()
) -> Collection[tuple[str, int]]:
    """Queues the emails that are not in the ledger yet, and returns their keys: external id and rule id.

    The caller's rows in `along` are inserted in any case, and cost no statement of their own if an email is given.
    """
    if not new_emails:
        insert_together(*along)
        return ()
    entries = [each.ledger_entry(source_id, external_id) for (external_id, _), each in new_emails.items()]
    new = ledger.cover(entries, along)
    insert_emails([new_email for key, new_email in new_emails.items() if key in new])
    return new


def insert_emails(new_emails: Sequence[NewEmail]) -> None:
    transitions.create([new_email.row() for new_email in new_emails])
