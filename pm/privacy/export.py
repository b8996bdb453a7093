"""Exports a buyer's data, without other people's addresses."""

from collections import defaultdict
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import selectinload

from pm import clock
from pm.addresses import address_key
from pm.extensions.database import Model, db
from pm.extensions.marks import marked
from pm.feedback import unreadable
from pm.intake.notifications.unreadable import payloads_mentioning
from pm.order_files.uploads import uploads_mentioning
from pm.orders.identity import number_in
from pm.orders.models import Erasure, Order, OrderEvent, same_order
from pm.outbox.history.models import Download, LedgerEntry, Proof
from pm.outbox.models import Attempt, Email, Result
from pm.outbox.suppression import IS_DOMAIN, Suppression, of_domain
from pm.privacy.personal_data import PersonalData
from pm.recalls.models import Recall, RecallBuyer, RecallLine
from pm.stores.lookup import stores_by_id
from pm.webhooks.models import Webhook, WebhookMessage

Record = dict[str, Any]

# Exported along with the columns that are marked as personal.
_ORDER = "external_id number state placed_at customer_group locale currency total country region channel"
_LINE = "sku name qty qty_cancelled qty_refunded price product_id brand"
_EVENT = "external_id type outcome received_at"
_EMAIL = "id rule_name status created_at scheduled_at sent_at delivery items"
_DOWNLOAD = "external_id file_name revision sha256 first_at last_at times"
_PROOF = "order_number rule_name document revision file_name sha256 sent_at delivery"


def all_held_on(address: str) -> Record:
    data = PersonalData(address)
    suppressions = db.session.scalars(select(Suppression).where(Suppression.buyer_key.in_(data.buyer_keys), ~IS_DOMAIN))
    domains = db.session.scalars(select(Suppression).where(of_domain(address)))
    receipts = select(LedgerEntry).where(
        LedgerEntry.buyer_key.in_(data.buyer_keys), LedgerEntry.received_at.is_not(None)
    )
    proofs = db.session.scalars(select(Proof).where(data.proofs()).order_by(Proof.id))
    downloads = select(Download).join(Order, same_order(Download)).where(data.orders).order_by(Download.id)
    return {
        "address": data.address,
        "exported_at": clock.now(),
        "erased_at": db.session.scalar(
            select(func.max(Erasure.erased_at)).where(Erasure.buyer_key.in_(data.buyer_keys))
        ),
        "orders": _orders(data),
        "waiting_events": [_with_personal(event, _EVENT) for event in data.waiting_events()],
        "emails": _emails(data),
        "attempts": [_attempt(each, data) for each in data.attempts()],
        "proofs": [_fields(proof, _PROOF) | _if_theirs(proof, data) for proof in proofs],
        "downloads": [_fields(each, _DOWNLOAD) for each in db.session.scalars(downloads)],
        "receipts": [_fields(entry, "external_id rule_id received_at") for entry in db.session.scalars(receipts)],
        "suppressions": [_with_personal(each, "created_at") | _store(each.store_id) for each in suppressions]
        + [_fields(each, "address created_at") | _store(each.store_id) for each in domains],
        "recalls": _recalls(data),
        "webhook_messages": _webhook_messages(data),
        "payloads": payloads_mentioning(address),
        # Without their bodies, since a batch names other buyers too.
        "unreadable_reports": [_fields(each, "kind at") for each in unreadable.mentioning(data.pattern)],
        "uploads": uploads_mentioning(address),
        "audit_entries": [_fields(entry, "at action kind") for entry in data.audit_entries()],
    }


def _orders(data: PersonalData) -> list[Record]:
    events = defaultdict(list)
    query = (
        select(Order.id, OrderEvent).join(OrderEvent, same_order(OrderEvent)).where(data.orders).order_by(OrderEvent.id)
    )
    for order_id, event in db.session.execute(query):
        events[order_id].append(_with_personal(event, _EVENT))
    orders = select(Order).where(data.orders).order_by(Order.id).options(selectinload(Order.lines))
    return [
        _with_personal(order, _ORDER)
        | _store(order.store_id)
        | {"lines": [_with_personal(line, _LINE) for line in order.lines], "events": events[order.id]}
        for order in db.session.scalars(orders)
    ]


def _emails(data: PersonalData) -> list[Record]:
    query = select(Email, Order.number).join(Order, Order.id == Email.order_id).where(data.emails())
    return [
        _fields(email, _EMAIL)
        | {"order_number": number, "reason": email.error and email.error.without_detail()}
        | _if_theirs(email, data)
        for email, number in db.session.execute(query.order_by(Email.id))
    ]


def _recalls(data: PersonalData) -> list[Record]:
    theirs = select(RecallLine.buyer_id).join(Order, Order.id == RecallLine.order_id).where(data.orders)
    query = select(RecallBuyer, Recall.name).join(Recall, Recall.id == RecallBuyer.recall_id)
    return [
        {"rule_name": name, "history": [_fields(event, "at step value") for event in buyer.history]}
        | _fields(buyer, "reach posted_at choice responded_at units units_corrected")
        for buyer, name in db.session.execute(query.where(RecallBuyer.id.in_(theirs)).order_by(RecallBuyer.id))
    ]


def _webhook_messages(data: PersonalData) -> list[Record]:
    """Who was told of what. The bodies repeat the rest of the export."""
    query = select(Webhook.code, WebhookMessage).join(Webhook, Webhook.id == WebhookMessage.webhook_id)
    messages = db.session.execute(query.where(data.webhook_messages()).order_by(WebhookMessage.id))
    return [{"webhook": code} | _fields(message, "type created_at state") for code, message in messages]


def _attempt(attempt: Attempt, data: PersonalData) -> Record:
    record = _fields(attempt, "email_id at result") | _if_theirs(attempt, data)
    if attempt.reports and "recipient" in record:
        record["reports"] = [_with_personal(report, "kind at") for report in attempt.reports]
    if attempt.result == Result.READDRESSED:
        record.pop("reply", None)  # it is the new address, which may be someone else's
    return record


def _if_theirs(row: Email | Attempt | Proof, data: PersonalData) -> Record:
    return _with_personal(row) if address_key(row.recipient) in data.keys else {}


def _store(store_id: int | None) -> Record:
    store = stores_by_id().get(store_id or 0)
    return {"store": store and store.name}


def _with_personal(row: Model, names: str = "") -> Record:
    return _fields(row, " ".join([names, *marked(type(row), "exported")]))


def _fields(row: object, names: str) -> Record:
    fields = {name: getattr(row, name) for name in names.split()}
    if external_id := fields.pop("external_id", None):
        return {"shop_id": number_in(external_id) or external_id} | fields
    return fields
