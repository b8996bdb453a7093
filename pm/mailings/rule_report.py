"""Whether each buyer has a rule's email today, over all of the rule's mailings."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, case, exists, or_, select
from sqlalchemy.orm import aliased

from pm.extensions.database import connection, db
from pm.extensions.paging import in_chunks
from pm.mailings.buyers import BuyerScan
from pm.mailings.decisions import Decision
from pm.mailings.models import MailingBuyer
from pm.mailings.report import REACH, REASON, Reach
from pm.orders.items import Item
from pm.orders.models import Order, same_order
from pm.outbox.history.models import LedgerEntry
from pm.outbox.models import Email, Mailing
from pm.outbox.repeats.equivalents import (
    ACCEPTED,
    BOUNCED,
    DOUBTED,
    Other,
    attempted,
    buyer_has_email,
    has_equivalent,
    has_other,
)
from pm.recalls.buyers import report_rows
from pm.recalls.counting import catch_up
from pm.recalls.models import Recall
from pm.recalls.record import units_of

FIELDS = ("order", "recipient", "status", "reason", "choice", "responded_at", "units", "units_corrected")
_STATUS = {
    Reach.REACHED: "reached",
    Reach.NOT_REACHED: "not_reached",
    Reach.IN_DOUBT: "in_doubt",
    Reach.WAITING: "pending",
}
_LEFT_TO_ANOTHER_EMAIL = (Decision.RECEIVED, Decision.WAITING)


def rows(rule_id: int) -> Iterator[dict[str, Any]]:
    """A recall has a record of its own. For any other rule, they are read from the log."""
    catch_up(rule_id)
    if db.session.get(Recall, rule_id):
        yield from report_rows(rule_id)
        return
    for mailing_id in connection().scalars(_confirmed(rule_id).order_by(Mailing.id)).all():
        for chunk in in_chunks(_emails(mailing_id), Email.id):
            yield from (_row(row, row.items) for row in chunk)
        for chunk in in_chunks(_skipped(mailing_id, rule_id), MailingBuyer.position):
            buyers = BuyerScan(db.session.get_one(Mailing, mailing_id)).buyers_again([row.order_ids for row in chunk])
            yield from (_row(row, buyer.items if buyer else ()) for row, buyer in zip(chunk, buyers, strict=True))


def _confirmed(rule_id: int) -> Select[int]:
    return select(Mailing.id).where(Mailing.rule_id == rule_id, Mailing.confirmed_at.is_not(None))


def _row(row: Any, items: Sequence[Item]) -> dict[str, Any]:
    reason = row.reason.translated() if row.reason and row.reach != Reach.REACHED else ""
    values = (row.number, row.recipient, _STATUS[row.reach], reason, None, None, sum(map(units_of, items)), 0)
    return dict(zip(FIELDS, values, strict=True))


def _emails(mailing_id: int) -> Select[*tuple[Any, ...]]:
    """The mailing's emails, but not those whose buyer a later mailing speaks for."""
    later = and_(Other.bulk, Other.id > Email.id)
    query = select(Email.id, Order.number, Email.recipient, Email.items, REACH.label("reach"), REASON.label("reason"))
    query = query.join_from(Email, Order, Order.id == Email.order_id).where(Email.mailing_id == mailing_id)
    return query.where(~has_equivalent(later), ~and_(attempted(Email, ACCEPTED), has_other(later)))


def _skipped(mailing_id: int, rule_id: int) -> Select[*tuple[Any, ...]]:
    """The buyers whom the mailing left to an order's own email, and for whom no mailing has one."""
    buyer = (rule_id, Order.store_id, Order.email_key, Order.id)
    # The ledger remembers an email that is no longer in the log.
    received = exists().where(same_order(LedgerEntry), LedgerEntry.rule_id == rule_id, LedgerEntry.receipts > 0)
    reach = case(
        (buyer_has_email(*buyer, attempted(Other, ACCEPTED)), Reach.REACHED.value),
        (buyer_has_email(*buyer, Other.finished_at.is_(None)), Reach.WAITING.value),
        (buyer_has_email(*buyer, attempted(Other, DOUBTED)), Reach.IN_DOUBT.value),
        (buyer_has_email(*buyer, attempted(Other, BOUNCED)), Reach.NOT_REACHED.value),
        (or_(MailingBuyer.decision == Decision.RECEIVED, received), Reach.REACHED.value),
        else_=Reach.NOT_REACHED.value,
    )
    own = select(REASON).where(Email.order_id == Order.id, Email.rule_id == rule_id, Email.mailing_id.is_(None))
    query = select(MailingBuyer.position.label("id"), Order.number, Order.email.label("recipient"))
    query = query.add_columns(MailingBuyer.order_ids, reach.label("reach"), own.scalar_subquery().label("reason"))
    return query.join_from(MailingBuyer, Order, Order.id == MailingBuyer.order_id).where(
        MailingBuyer.mailing_id == mailing_id,
        MailingBuyer.decision.in_(_LEFT_TO_ANOTHER_EMAIL),
        ~buyer_has_email(*buyer, Other.mailing_id.is_not(None)),
        ~_skipped_again(mailing_id, rule_id),
    )


def _skipped_again(mailing_id: int, rule_id: int) -> ColumnElement[bool]:
    entry, order = aliased(MailingBuyer), aliased(Order)
    later = _confirmed(rule_id).where(Mailing.id > mailing_id)
    # `+ 0` keeps the planner on the index of the order.
    listed = exists().where((entry.mailing_id + 0).in_(later), entry.decision.in_(_LEFT_TO_ANOTHER_EMAIL))
    by_address = listed.where(
        entry.order_id == order.id, order.email_key == Order.email_key, order.store_id == Order.store_id
    )
    return or_(listed.where(entry.order_id == Order.id), and_(Order.email_key != "", by_address))
