"""Emails that failed because a file was missing, and the action that resends them once the files are there."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select

from pm.accounts import audit
from pm.extensions.database import connection, db
from pm.extensions.paging import chunks
from pm.orders.facts import load_facts
from pm.orders.items import Item
from pm.orders.models import Order, OrderState
from pm.outbox.by_hand.changes import retry_for_documents, waited_for_documents
from pm.outbox.models import Email
from pm.outbox.protocol.holds import Holds
from pm.rendering.attachments import CannotAttach, files_to_attach, items_needing_documents, may_link_files
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import stores_by_id
from pm.text import translatable


def count_waiting() -> int:
    return connection().execute(select(func.count()).where(waited_for_documents())).scalar_one()


def resend_waiting() -> int:
    """Requeues those whose files are all there now, and returns their number. Commits."""
    ids = connection().scalars(select(Email.id).where(waited_for_documents()).order_by(Email.id)).all()
    emails = select(Email.id, Email.rule_id, Email.store_id, Email.order_id, Email.bulk, Email.items)
    emails = emails.add_columns(Email.recipient, Order.locale, Order.country).join(Order, Order.id == Email.order_id)
    ready = [
        id for chunk in chunks(ids) for id in _ready(connection().execute(emails.where(Email.id.in_(chunk))).all())
    ]
    if resent := sum(map(retry_for_documents, chunks(ready))):
        audit.record(translatable("resent for their documents"), "emails", count=resent)
    db.session.commit()
    return resent


def _ready(emails: Sequence[Any]) -> list[int]:
    """Includes emails whose rule, store or order is gone, so that the sender cancels them with that reason."""
    rules, stores, holds = rules_by_id(), stores_by_id(), Holds()
    order_ids = {item["order_id"] for email in emails for item in email.items}
    open_orders = {order.id: facts for order, facts in load_facts(order_ids, Order.state == OrderState.OPEN)}
    live = {(id, each.line.id) for id, facts in open_orders.items() for each in facts.candidates}
    ready = []
    for email in emails:
        if (rule := rules.get(email.rule_id)) and (store := stores.get(email.store_id)):
            items: Sequence[Item] = [item for item in email.items if (item["order_id"], item["line_id"]) in live]
            if not email.bulk and email.order_id in open_orders:
                items = items_needing_documents(rule, email.order_id, open_orders[email.order_id], items)
            try:
                files_to_attach(rule, items, email, store, may_link_files(rule, store, email.recipient, holds))
            except CannotAttach:
                continue
        ready.append(email.id)
    return ready
