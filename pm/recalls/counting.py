"""Brings a recall's record up to date with its emails.

`outbox.transitions` flags such an email in the statement that changes it, so sending pays nothing for a recall.
"""

import math
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, and_, case, exists, false, func, select, update

from pm.extensions.database import connection, db
from pm.extensions.paging import give_way, ids_to_change, in_chunks
from pm.orders.items import Item
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.locking import locked_in_order
from pm.outbox.models import AWAITS_RECOUNT, REMINDER, Attempt, Delivery, Email, Status
from pm.outbox.repeats.equivalents import ACCEPTED, DOUBTED, attempted
from pm.recalls.models import BY_EMAIL, Reach, Recall, RecallBuyer, Step
from pm.recalls.record import Record, changing, open_recall
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id

EMAILS_PER_STEP = 500

_OWN_EMAIL = "0"  # stands in for the order's own email to which a mailing left a buyer, until that is counted
_NO_SALE = (*reasons.ORDER_CLOSED.values(), reasons.LINES_GONE, reasons.CONDITIONS_UNMET, reasons.SHIPMENT_CANCELLED)
_REACH = case(
    (
        attempted(Email, ACCEPTED, Attempt.delivery.in_((Delivery.DELIVERED, Delivery.COMPLAINED))),
        Reach.DELIVERED.value,
    ),
    (attempted(Email, ACCEPTED), Reach.REACHED.value),
    (Email.status == Status.PENDING, Reach.PENDING.value),
    (attempted(Email, DOUBTED), Reach.IN_DOUBT.value),
    else_=Reach.NOT_REACHED.value,
)


def behind() -> set[int]:
    """The recalls that have something to count."""
    versions = dict(connection().execute(select(Recall.id, Recall.rule_version)).all())
    edited = {rule.id for rule in rules_by_id().values() if rule.choices and versions.get(rule.id) != rule.version}
    return edited | set(connection().scalars(select(Email.rule_id).where(AWAITS_RECOUNT).distinct()))


def catch_up(recall_id: int, seconds: float = math.inf) -> bool:
    """Commits a batch at a time. Returns False if the time ran out first."""
    end = time.monotonic() + seconds
    if (rule := rules_by_id().get(recall_id)) and rule.choices:
        _follow(rule)
    flagged = and_(Email.rule_id == recall_id, AWAITS_RECOUNT)
    while connection().scalar(select(exists().where(flagged))):
        if (started := time.monotonic()) > end:
            return False
        if _count_emails(recall_id, flagged) == EMAILS_PER_STEP:
            give_way(started)
    return True


def catch_up_all(seconds: float = math.inf) -> None:
    for recall_id in behind():
        catch_up(recall_id, seconds)


def count_order(recall_id: int, order_id: int) -> None:
    _count_emails(recall_id, _uncounted(recall_id, order_id))


def uncounted_items(recall_id: int, order_id: int) -> list[Item]:
    """What `count_order` would enter. It writes nothing."""
    emails = connection().execute(select(Email).where(_uncounted(recall_id, order_id)).order_by(Email.id))
    return next((email.items for email in emails.all() if _is_sale(email)), [])


def _uncounted(recall_id: int, order_id: int) -> ColumnElement[bool]:
    return and_(Email.order_id == order_id, Email.rule_id + 0 == recall_id, Email.recount.is_not(false()))


def _count_emails(recall_id: int, which: ColumnElement[bool]) -> int:
    """Commits. The emails are locked before they are read, so a change that comes meanwhile flags them again."""
    with changing(recall_id) as record:
        batch = select(Email.id).where(which).order_by(Email.id).limit(EMAILS_PER_STEP)
        ids = connection().scalars(batch).all()
        connection().execute(update(Email).where(locked_in_order(Email.id.in_(ids))).values(recount=False))
        query = select(Email, _REACH.label("reach"), func.coalesce(Email.error, Email.note).label("reason"))
        if emails := connection().execute(query.where(Email.id.in_(ids)).order_by(Email.id)).all():
            open_recall(recall_id, emails[0].rule_name)
            record.look_up({id for email in emails for id in _order_ids(email)})
        for email in emails:
            _count(record, email)
    db.session.commit()
    return len(ids)


def enter_skipped(rule: Rule, skipped: Sequence[tuple[Any, list[Item], bool]]) -> None:
    """For buyers whom a mailing leaves to an order's own email: their order, their items, and whether it has gone."""
    with changing(rule.id) as record:
        open_recall(rule.id, rule.name)
        record.look_up({item["order_id"] for _, items, _ in skipped for item in items})
        for order, items, has_gone in skipped:
            if not (buyer := record.enter(order.store_id, order.id, items)).emails:
                buyer.reach = Reach.REACHED if has_gone else Reach.PENDING
                buyer.emails = {_OWN_EMAIL: buyer.reach}


def _follow(rule: Rule) -> None:
    """Flags the emails that were queued while the rule had no choices."""
    recall = update(Recall).filter_by(id=rule.id).values(name=rule.name, rule_version=rule.version)
    if connection().scalar(select(Recall.rule_version).filter_by(id=rule.id)) != rule.version:
        unfollowed = select(Email.id).where(Email.rule_id == rule.id, Email.recount.is_(None))
        for ids in ids_to_change(in_chunks(unfollowed, Email.id)):
            connection().execute(update(Email).where(locked_in_order(Email.id.in_(ids))).values(recount=True))
        open_recall(rule.id, rule.name)
        connection().execute(recall)
        db.session.commit()


def _order_ids(email: Any) -> list[int]:
    return [email.order_id, *(item["order_id"] for item in email.items)]


def _is_sale(email: Any) -> bool:
    """An order's own email adds no units while that order may yet be cancelled."""
    return bool(email.bulk or (email.status != Status.PENDING and email.error not in _NO_SALE))


def _count(record: Record, email: Any) -> None:
    if _is_sale(email):
        record.enter(email.store_id, email.order_id, email.items)
    if not (buyer := record.find(_order_ids(email))):
        return
    _note_reach(buyer, email)
    if email.trigger != REMINDER:
        return
    if email.reach in BY_EMAIL and email.id not in buyer.reminders:
        buyer.reminders = [*buyer.reminders, email.id]
        record.note(buyer, Step.REMINDED)
    elif email.status == Status.PENDING and (buyer.choice or buyer.is_corrected):  # it came back for another try
        cancel(Email.id == email.id, reasons.ANSWERED)


def _note_reach(buyer: RecallBuyer, email: Any) -> None:
    others = {id: reach for id, reach in buyer.emails.items() if email.bulk or id != _OWN_EMAIL}
    buyer.emails = others | {str(email.id): email.reach}
    _, deciding = max((list(Reach).index(Reach(reach)), int(id)) for id, reach in buyer.emails.items())
    buyer.reach, buyer.email_id = buyer.emails[str(deciding)], deciding or None
    if deciding == email.id:
        reason = reasons.BOUNCED if email.delivery == Delivery.BOUNCED else email.reason
        buyer.reason = reason.without_detail() if reason and email.reach not in BY_EMAIL else None
