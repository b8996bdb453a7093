"""A recall of the saw that is five weeks old. It really runs, a day at a time, and each day is then dated back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from random import Random
from typing import Any

from sqlalchemy import delete, func, select, update

from pm import clock
from pm.demo.buyers import some_buyer
from pm.demo.catalogue import SOURCE
from pm.demo.checkout import FIRST_NUMBER, order_of
from pm.demo.sink import MISTYPED_DOMAIN
from pm.extensions.database import connection, db
from pm.mailings.actions import confirm, plan
from pm.mailings.queueing import scan
from pm.orders.loading import load_orders
from pm.outbox.delivery.applying import apply_reports
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import attempt_token
from pm.outbox.figures.models import RuleCount
from pm.outbox.history.models import LedgerEntry, Proof
from pm.outbox.history.pruned_totals import quarter_of
from pm.outbox.models import Attempt, DeliveryReport, Email, Mailing, Result
from pm.outbox.protocol.rate_limit import RateLimitEntry
from pm.recalls import actions, background
from pm.recalls.models import BY_EMAIL, RecallBuyer, RecallDay, RecallEvent
from pm.rules.models import Rule
from pm.rules.ruleset import rule_named
from pm.sending.sender import send_due
from pm.stores.lookup import source_named, store_id_for

RULE = "saw-recall"
DAYS, REMINDED_ON, POSTED_ON = 35, 14, 31  # days ago
_STREETS = ("12 Mill Lane", "7 Orchard Road", "48 Canal Street")
_MOMENTS: tuple[Any, ...] = (
    *(Mailing.confirmed_at, Email.created_at, Email.scheduled_at, Email.sent_at, Email.finished_at),
    *(Attempt.at, DeliveryReport.at, Proof.sent_at, LedgerEntry.received_at),
    *(RecallEvent.at, RecallBuyer.responded_at, RecallBuyer.posted_at),
)


def run_recall(admin: str) -> None:
    rule, chance = rule_named(RULE), Random(3)
    _load_mistyped_orders(chance)
    with _days_ago(DAYS):
        mailing = plan(rule, until=clock.now().date() - timedelta(days=DAYS + 1))
        list(scan(mailing.id))
        confirm(mailing, admin)
        list(scan(mailing.id))
        _send(rule)
    for days in range(DAYS - 1, 0, -1):
        with _days_ago(days):
            if days == REMINDED_ON:
                actions.remind(rule, admin)
                background.step(rule.id)
                _send(rule)
            _answer_and_correct(chance, admin, eagerness=0.1 if days > 29 or 9 < days <= REMINDED_ON else 0.01)
            if days == POSTED_ON:  # the other letters are left to the visitor
                missed = db.session.scalars(select(RecallBuyer.id).where(RecallBuyer.reach.not_in(BY_EMAIL))).all()
                actions.set_posted(rule.id, missed[:1], True, admin)


def _load_mistyped_orders(chance: Random) -> None:
    source = source_named(SOURCE)
    for place, street in enumerate(_STREETS, start=1):
        buyer = some_buyer(chance, "default", MISTYPED_DOMAIN)
        order = order_of(FIRST_NUMBER - place, buyer, ["SAW-240"], clock.now() - timedelta(days=365 + place))
        customer = order.customer.model_copy(update={"address": [street, "Springfield"]})
        load_orders(
            source.id, [(order.model_copy(update={"customer": customer}), store_id_for(source, order.store), None)]
        )
    db.session.commit()


def _send(rule: Rule) -> None:
    connection().execute(delete(RateLimitEntry))
    db.session.commit()
    send_due()
    accepted = select(Attempt).join(Email).where(Email.rule_id == rule.id, Attempt.result == Result.ACCEPTED)
    apply_reports(
        Report(ReportKind.DELIVERED, each.recipient, token=attempt_token(each.email_id, each.token))
        for each in connection().execute(accepted).all()
        if each.email_id % 9
    )
    connection().execute(delete(RateLimitEntry))
    db.session.commit()
    background.step(rule.id, seconds=60)


def _answer_and_correct(chance: Random, admin: str, eagerness: float) -> None:
    for buyer in db.session.scalars(select(RecallBuyer).order_by(RecallBuyer.id)).all():
        if buyer.is_told and not buyer.choice and chance.random() < eagerness:
            actions.answer(buyer, chance.choices(actions.choices_of(buyer.recall_id), weights=(6, 3, 1))[0])
        elif buyer.choice in ("replacement", "refund") and not buyer.is_corrected and chance.random() < 0.08:
            actions.set_corrected(buyer, {line.id: line.units for line in buyer.lines}, admin)


@contextmanager
def _days_ago(days: int) -> Iterator[None]:
    started, last_count = clock.now(), connection().scalar(select(func.max(RuleCount.id)))
    yield
    then = started - timedelta(days=days)
    for column in _MOMENTS:
        connection().execute(update(column.class_).where(column.between(started, clock.now())).values({column: then}))
    connection().execute(update(RuleCount).where(RuleCount.id > last_count).values(start=quarter_of(then)))
    connection().execute(update(RecallDay).where(RecallDay.day >= started.date()).values(day=then.date()))
    db.session.commit()
