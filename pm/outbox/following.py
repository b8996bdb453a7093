"""Keeps each email in step with its order. What the order holds now decides, however it came to hold that."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import and_, case, or_, select, update

from pm.addresses import address_key
from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.extensions.paging import grouped
from pm.extensions.reason import Reason
from pm.matching.candidates import candidates
from pm.matching.facts import OrderFacts
from pm.matching.matcher import Match
from pm.orders.facts import facts_of_record, load_facts
from pm.orders.items import Item, matched_items
from pm.orders.models import EventOutcome, EventType, Order, OrderEvent, OrderState, same_order
from pm.orders.record import OrderRecord
from pm.orders.schema import shipped_quantities
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.history.models import LedgerEntry
from pm.outbox.lacking_documents import note_lacking_documents
from pm.outbox.locking import read_locked
from pm.outbox.models import IS_PENDING, UNCLAIMED, Email, Status
from pm.outbox.restores.doubts import fail_if_original_sent
from pm.outbox.transitions import set_status
from pm.rules.chains import lines_kept, own_conditions
from pm.rules.models import EMAIL_SENT
from pm.rules.ruleset import rules_by_id

_MAY_COME_BACK = (
    reasons.LINES_GONE,
    reasons.CONDITIONS_UNMET,
    reasons.SHIPMENT_CANCELLED,
    reasons.ORDER_CLOSED[OrderState.CANCELLED],
)
_EMAILS = (
    select(Email, LedgerEntry.receipts)
    .join(Order, Order.id == Email.order_id)
    .outerjoin(LedgerEntry, and_(same_order(LedgerEntry), LedgerEntry.rule_id == Email.rule_id))
    .where(one_of(Email.order_id, "orders"), or_(~Email.bulk, Email.finished_at.is_(None)))
    .order_by(Email.id)  # the order in which senders lock them
    .with_for_update(key_share=True, of=Email)
)


class _Content(NamedTuple):
    items: list[Item]
    event_ref: str | None


def follow_orders(
    records: Sequence[OrderRecord], fired: Mapping[tuple[int, int], datetime], restored: Collection[int]
) -> None:
    """Updates, cancels or brings back the emails of orders that have changed.

    A mere repeat brings nothing back. That takes a rule that has just `fired` (given by order and rule, with the time
    at which its email would be due), or an order that is `restored`: open again, or with a line that counts again.
    """
    by_id = {record.id: record for record in records}
    for email in read_locked(_EMAILS, {"orders": list(by_id)}) if by_id else ():
        record = by_id[email.order_id]
        if email.status == Status.PENDING and not email.marked_at:
            _follow_waiting(email, record)
        elif email.receipts or email.marked_at:
            note_lacking_documents(email, record)
        elif email.status == Status.CANCELLED and email.error in _MAY_COME_BACK:
            due_at = fired.get((record.id, email.rule_id))
            if due_at or record.id in restored:
                _bring_back(email, record, due_at)


def catch_up(email_ids: Collection[int]) -> None:
    """Applies the changes that these waiting emails missed while they were handed over, or finished."""
    query = select(Email).where(one_of(Email.id, "ids"), IS_PENDING, Email.token.is_(None), ~Email.bulk)
    emails = connection().execute(query, {"ids": list(email_ids)}).all()
    for email, content, order in _with_content(emails):
        _update(email, content, order.email, order.store_id)


def items_now(emails: Sequence[Any]) -> dict[int, list[Item]]:
    """By id, the items that each email would have after `catch_up`."""
    newer = {email.id: content.items for email, content, _ in _with_content([each for each in emails if not each.bulk])}
    return {email.id: newer.get(email.id, email.items) for email in emails}


def _with_content(emails: Sequence[Any]) -> Iterator[tuple[Any, _Content, Any]]:
    orders = {order.id: (order, facts) for order, facts in load_facts({email.order_id for email in emails})}
    shipments = _shipments_of([email.order_id for email in emails if email.trigger == EventType.SHIPPED])
    for email in emails:
        order, facts = orders[email.order_id]
        if order.email and (content := _content(email, facts, shipments[order.id])):
            yield email, content, order


def _follow_waiting(email: Any, record: OrderRecord) -> None:
    assert record.snapshot
    if any(item["order_id"] != record.id for item in email.items):
        return  # a mailing's email for several orders, which the sender checks together
    if closed := _why_closed(record):
        cancel(Email.id == email.id, closed)
    elif content := _content(email, facts_of_record(record), record.shipments):
        _update(email, content, record.snapshot.customer.email.strip(), record.store_id)
    else:
        withdrawn = any(each.ref == email.event_ref and not _stands(each) for each in record.shipments)
        is_void = withdrawn and email.trigger == EventType.SHIPPED
        cancel(Email.id == email.id, reasons.SHIPMENT_CANCELLED if is_void else _why_unmatched(email, record))


def _bring_back(email: Any, record: OrderRecord, due_at: datetime | None) -> None:
    assert record.snapshot
    rule = rules_by_id().get(email.rule_id)
    if not rule or not rule.active or not rule.sends_email or _why_closed(record):
        return
    if content := _content(email, facts_of_record(record), record.shipments):
        # The rule's delay counts from the trigger, so another shipment starts it anew.
        due_at = due_at if due_at and content.event_ref != email.event_ref else email.scheduled_at
        set_status(Status.PENDING, Email.id == email.id, error=None, scheduled_at=due_at)
        _update(email, content, record.snapshot.customer.email.strip(), record.store_id)
        fail_if_original_sent(Email.id, [email.id])


def _why_closed(record: OrderRecord) -> Reason | None:
    return reasons.ERASED if record.erased else reasons.ORDER_CLOSED.get(record.state)


def _why_unmatched(email: Any, record: OrderRecord) -> Reason:
    """If one of the email's lines is still in the order, it is the rule's conditions that it no longer meets."""
    rule, left = rules_by_id().get(email.rule_id), {(each.line.id, each.line.sku) for each in candidates(record.lines)}
    is_left = any((item["line_id"], item["sku"]) in left for item in email.items)
    return reasons.CONDITIONS_UNMET if rule and rule.when and is_left else reasons.LINES_GONE


def _content(email: Any, facts: OrderFacts, shipments: Sequence[Any]) -> _Content | None:
    """What the email is about now. It keeps its shipment while that holds a matching line, and then takes the next."""
    choices: list[tuple[str | None, Any]] = [(email.event_ref, None)]
    if email.trigger == EventType.SHIPPED and email.event_ref:
        own = [each for each in shipments if each.ref == email.event_ref and _stands(each)]
        others = [each for each in shipments if each.outcome == EventOutcome.COUNTED]
        choices = [(each.ref, each.details) for each in (*own, *sorted(others, key=lambda each: each.received_at))]
    for ref, details in choices:
        shipped = shipped_quantities(details)
        if matches := _matches(email, replace(facts, shipped=shipped)):
            return _Content(matched_items(email.order_id, matches, shipped), ref)
    return None


def _matches(email: Any, facts: OrderFacts) -> list[Match]:
    """A line that is still the same product stays, even if the rule was edited since. A mailing takes no new line."""
    if email.trigger == EMAIL_SENT:
        return _follow_up_matches(email, facts)
    rule = None if email.bulk else rules_by_id().get(email.rule_id)
    found = {match.line.id: match for match in rule.conditions.unscoped().check(facts).matches} if rule else {}
    within = {part.line.id for each in facts.candidates if each.line.id in found for part in each.family()}
    skus = {(item["line_id"], item["sku"]): item["skus"] for item in email.items}
    if not rule or rule.updated_at > email.created_at:
        for line in (each.line for each in facts.candidates if each.line.id not in within):
            if (line.id, line.sku) in skus:
                found[line.id] = Match(line, skus[line.id, line.sku])
    return [found[each.line.id] for each in facts.candidates if each.line.id in found]


def _follow_up_matches(email: Any, facts: OrderFacts) -> list[Match]:
    """A follow-up takes no new product. It knows its own by their SKU too, since some shops number lines anew."""
    lines = {(each.line.id, each.line.sku): each.line for each in facts.candidates}
    by_sku = {line.sku: line for line in lines.values() if line.sku}
    found = {
        line.id: Match(line, item["skus"])
        for item in email.items
        if (line := lines.get((item["line_id"], item["sku"])) or by_sku.get(item["sku"]))
    }
    rule, kept = rules_by_id().get(email.rule_id), set(found)
    if rule and rule.updated_at <= email.created_at:
        kept = lines_kept(own_conditions(rule).unscoped(), facts, kept)
    return [match for line_id, match in found.items() if line_id in kept]


def _stands(shipment: Any) -> bool:
    return bool(shipment.outcome != EventOutcome.WITHDRAWN)


def _shipments_of(order_ids: Sequence[int]) -> Mapping[int, list[Any]]:
    query = select(Order.id.label("order_id"), OrderEvent).join(OrderEvent, same_order(OrderEvent))
    query = query.where(one_of(Order.id, "orders"), OrderEvent.type == EventType.SHIPPED)
    rows = connection().execute(query, {"orders": order_ids}) if order_ids else ()
    return grouped((row.order_id, row) for row in rows)


def _update(email: Any, content: _Content, address: str, store_id: int) -> None:
    """A worker that holds the email has read the old values, and loses its claim.

    One that is handed over keeps its address, by which the next claim knows who is about to receive it.
    """
    address = email.recipient if email.corrected else address or email.recipient
    values = content._asdict() | {"recipient": address, "store_id": store_id, "lacks_documents_for": None}
    if any(getattr(email, name) != value for name, value in values.items()):
        values["store_id"] = case((Email.bulk, Email.store_id), else_=store_id)  # it is part of a mailing's unique key
        waiting = update(Email).where(Email.id == email.id, IS_PENDING, Email.marked_at.is_(None))
        connection().execute(waiting.values(**values, **UNCLAIMED, recipient_key=address_key(address)))
