"""Reminders are a mailing of their own, so they are logged, proven, paused and stopped like any other."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import Select, and_, exists, func, or_, select, update

from pm import clock
from pm.extensions.database import connection, db, prefer_index_scans
from pm.orders.models import Order, OrderState
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.marketplaces import at_a_marketplace
from pm.outbox.models import REMINDER, Attempt, Email, Mailing
from pm.outbox.queue import NewEmail, insert_emails
from pm.outbox.repeats.equivalents import ACCEPTED, DOUBTED, Other, attempted, buyer_has_email
from pm.recalls.buyers import RECIPIENT, RECIPIENT_KEY, items_of, listed
from pm.recalls.models import BY_EMAIL, Recall, RecallBuyer, RecallLine
from pm.recalls.record import lock_recall
from pm.rules.hours import within_hours
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import stores_by_id

PAUSE = timedelta(hours=24)
BUYERS_PER_STEP = 500


def count_due(recall_id: int) -> int:
    return connection().execute(_due(recall_id).with_only_columns(func.count())).scalar_one()


def being_queued() -> list[int]:
    return list(connection().scalars(select(Recall.id).where(Recall.reminder_id.is_not(None))))


def latest_text(rule_id: int) -> dict[str, Any] | None:
    """The frozen text of the rule's latest mailing. Reminders and letters repeat it, so they need no approval."""
    started = select(Mailing.text).where(Mailing.rule_id == rule_id, Mailing.confirmed_at.is_not(None))
    started = started.where(~Mailing.is_reminder, or_(Mailing.send_at.is_(None), Mailing.send_at <= clock.now()))
    # One that was stopped may have been stopped for its text.
    latest = started.order_by(Mailing.stopped_at.is_not(None), Mailing.id.desc()).limit(1)
    text: dict[str, Any] | None = connection().scalar(latest)
    return text


def begin(rule: Rule, admin: str) -> Mailing:
    now = clock.now()
    mailing = Mailing(rule_id=rule.id, rule_name=rule.name, rule_version=rule.version, text=latest_text(rule.id))
    mailing.is_reminder, mailing.outdated, mailing.in_progress = True, False, False
    mailing.steps, mailing.last_email_key, mailing.last_order_id, mailing.tally, mailing.sample = 0, "", 0, {}, []
    mailing.counted_at, mailing.agreed_at, mailing.confirmed_at, mailing.confirmed_by = now, now, now, admin
    db.session.add(mailing)
    db.session.flush()
    connection().execute(update(Recall).filter_by(id=rule.id).values(reminder_id=mailing.id, reminded_up_to=0))
    return mailing


def queue_step(recall_id: int) -> bool:
    """Commits a batch with the cursor, and returns whether there may be more. Answers wait for its lock."""
    lock_recall(recall_id)
    prefer_index_scans()
    recall, rule = db.session.get(Recall, recall_id, populate_existing=True), rules_by_id().get(recall_id)
    rows: Collection[Any] = ()
    if recall and recall.reminder_id:
        # Locked, so that Stop either comes first or finds this batch.
        mailing = db.session.get_one(Mailing, recall.reminder_id, populate_existing=True, with_for_update=True)
        if rule and not mailing.stopped_at:
            due = _due(recall_id).where(RecallBuyer.id > recall.reminded_up_to).order_by(RecallBuyer.id)
            rows = db.session.execute(due.limit(BUYERS_PER_STEP)).all()
            _queue(rule, mailing, rows)
        if len(rows) == BUYERS_PER_STEP:
            recall.reminded_up_to = max(row.RecallBuyer.id for row in rows)
        else:
            recall.reminder_id = recall.reminded_up_to = None
    db.session.commit()
    return len(rows) == BUYERS_PER_STEP


def cancel_for(buyers: Collection[RecallBuyer]) -> None:
    of_orders = Email.order_id.in_({line.order_id for buyer in buyers for line in buyer.lines})
    of_recall = (Email.rule_id + 0).in_({buyer.recall_id for buyer in buyers})
    cancel(and_(of_orders, of_recall, Email.trigger == REMINDER), reasons.ANSWERED)


def _due(recall_id: int) -> Select[*tuple[Any, ...]]:
    """Judged by the emails themselves, so that two reminders cannot both be queued before either is counted."""
    lately = attempted(Other, ACCEPTED + DOUBTED, Attempt.at > clock.now() - PAUSE)
    buyer = (recall_id, RecallBuyer.store_id, RECIPIENT_KEY, RecallBuyer.order_id)
    still_open = exists().where(
        RecallLine.buyer_id == RecallBuyer.id, Order.id == RecallLine.order_id, Order.state == OrderState.OPEN
    )
    return listed(recall_id).where(
        RecallBuyer.reach.in_(BY_EMAIL),
        RecallBuyer.choice.is_(None),
        RecallBuyer.units_corrected < RecallBuyer.units,
        RecallBuyer.store_id.in_(list(stores_by_id())),
        Order.email != "",
        RECIPIENT != "",
        ~at_a_marketplace(RECIPIENT_KEY),  # they get no link, so they cannot answer
        still_open.correlate(RecallBuyer),
        ~buyer_has_email(*buyer, Other.trigger == REMINDER, or_(Other.finished_at.is_(None), lately)),
    )


def _queue(rule: Rule, mailing: Mailing, rows: Collection[Any]) -> None:
    items, now = items_of([row.RecallBuyer for row in rows]), clock.now()
    openings = {store.id: within_hours(rule.hours, now, store.timezone) for store in stores_by_id().values()}
    emails = [
        NewEmail(
            rule,
            buyer.order_id,
            buyer.store_id,
            row.recipient,
            items[buyer.id],
            openings[buyer.store_id],
            trigger=REMINDER,
            mailing_id=mailing.id,
        )
        for row in rows
        for buyer in [row.RecallBuyer]
    ]
    insert_emails(emails)
    mailing.expected += len(emails)
