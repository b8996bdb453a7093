"""The shop's past: a year of loaded orders, then a month whose mail is really sent and afterwards dated back."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from random import Random

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import selectinload

from pm import clock
from pm.content.models import Block, Template
from pm.demo.buyers import some_basket, some_buyer
from pm.demo.catalogue import SOURCE
from pm.demo.checkout import FIRST_NUMBER, order_of
from pm.demo.sink import MISTYPED_DOMAIN
from pm.documents.models import Revision
from pm.extensions.database import connection, db
from pm.intake.events import take_events
from pm.orders.loading import load_orders
from pm.orders.models import Order, OrderEvent
from pm.orders.schema import Event, OrderSnapshot
from pm.outbox.figures.counting import Count, add_counts
from pm.outbox.figures.models import Figure, RuleCount
from pm.outbox.history.models import LedgerEntry, Proof
from pm.outbox.models import Attempt, Email
from pm.outbox.protocol.rate_limit import RateLimitEntry
from pm.rules.models import EMAIL_SENT, Rule
from pm.sending.sender import send_due
from pm.stores.lookup import source_named, store_id_for
from pm.stores.models import Source

LOADED_DAYS, REPORTED_DAYS = 365, 30
_MISTYPED = {FIRST_NUMBER + place for place in (231, 288, 341)}


def write_history() -> None:
    connected_at = clock.now() - timedelta(days=REPORTED_DAYS + 1)
    source, orders = source_named(SOURCE), list(_past_orders(Random(7)))
    earlier = [order for order in orders if order.placed_at and order.placed_at < connected_at]
    load_orders(source.id, [(order, store_id_for(source, order.store), None) for order in earlier])
    take_events(source, [Event(type="order.placed", order=order) for order in orders[len(earlier) :]])
    _date_set_up(connected_at)
    _date_orders(connected_at)
    _date_queueing(Email.trigger != EMAIL_SENT)
    db.session.commit()
    send_due()
    _date_queueing(Email.trigger == EMAIL_SENT)
    _date_mail()
    _date_figures()
    db.session.commit()


def _past_orders(chance: Random) -> Iterator[OrderSnapshot]:
    for number, placed_at in zip(count(FIRST_NUMBER), sorted(_order_times(chance))):
        if number in _MISTYPED:
            yield order_of(number, some_buyer(chance, domain=MISTYPED_DOMAIN), ["SANDER-125"], placed_at)
        else:
            yield order_of(number, some_buyer(chance), some_basket(chance), placed_at)


def _order_times(chance: Random) -> Iterator[datetime]:
    """Recent days get more orders, as in a growing business."""
    now = clock.now()
    for day in range(LOADED_DAYS):
        orders = chance.randint(3, 6) + (REPORTED_DAYS - day) // 10 if day < REPORTED_DAYS else chance.random() < 0.6
        for _ in range(orders):
            yield now - timedelta(days=day, seconds=chance.randint(600, 86_400))


def _date_set_up(connected_at: datetime) -> None:
    for statement in (
        update(Source).values(connected_at=connected_at),
        update(Rule).values(created_at=connected_at, updated_at=connected_at),
        update(Template).values(updated_at=connected_at),
        update(Block).values(updated_at=connected_at),
        update(Revision).values(created_at=connected_at),
    ):
        connection().execute(statement)


def _date_orders(connected_at: datetime) -> None:
    placed_at = select(Order.placed_at).where(Order.external_id == OrderEvent.external_id).scalar_subquery()
    connection().execute(update(OrderEvent).values(received_at=placed_at, applied_at=placed_at))
    connection().execute(update(Order).values(stored_at=Order.placed_at))
    connection().execute(update(Order).where(Order.loaded).values(stored_at=connected_at))


def _date_queueing(which: ColumnElement[bool]) -> None:
    """The emails then fall due when they would have, so a delayed one of the last days still waits."""
    for email in db.session.scalars(select(Email).where(which).options(selectinload(Email.order))):
        age = email.created_at - email.order.placed_at
        email.created_at, email.scheduled_at = email.created_at - age, email.scheduled_at - age


def _date_figures() -> None:
    connection().execute(delete(RuleCount))
    emails = connection().execute(select(Email.rule_id, Email.created_at, Email.sent_at)).all()
    add_counts(Count(email.rule_id, Figure.MATCHED, email.created_at) for email in emails)
    add_counts(Count(email.rule_id, Figure.SENT, email.sent_at) for email in emails if email.sent_at)


def _date_mail() -> None:
    for email in db.session.scalars(select(Email).where(Email.finished_at.is_not(None))):
        email.finished_at = email.scheduled_at + timedelta(seconds=2)
        email.sent_at = email.sent_at and email.finished_at
    db.session.flush()
    finished_at = select(Email.finished_at)
    of_entry = (
        Email.rule_id == LedgerEntry.rule_id,
        Order.id == Email.order_id,
        Order.external_id == LedgerEntry.external_id,
    )
    for statement in (
        update(Attempt).values(at=finished_at.where(Email.id == Attempt.email_id).scalar_subquery()),
        update(Proof).values(sent_at=finished_at.where(Email.id == Proof.email_id).scalar_subquery()),
        update(LedgerEntry)
        .where(LedgerEntry.receipts > 0)
        .values(received_at=finished_at.where(*of_entry).scalar_subquery()),
        delete(RateLimitEntry),
    ):
        connection().execute(statement)
