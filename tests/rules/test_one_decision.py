"""Whoever asks whether a rule covers an order gets the answer from `Conditions.check`."""

import pytest
from sqlalchemy import select

from pm.extensions.database import db
from pm.mailings.decisions import to_mail
from pm.matching.matcher import Conditions
from pm.orders.facts import facts_of
from pm.orders.models import EventType, Order
from pm.outbox.by_hand.sendable import sendable_for
from pm.rendering.attachments import items_needing_documents
from pm.rendering.samples import sample_for, sample_of
from pm.rendering.success_page import blocks_for
from pm.reports.backtest import backtest
from pm.reports.coverage import covers_of
from pm.reports.explain import Verdict, explain
from pm.reports.sales import sold_skus
from tests.support.builders import emails, make_block, make_rule, placed, report, shipped
from tests.support.mailings import counted


def intake(rule, order):
    report(shipped(order.external_id, "1"))
    return emails()


CALLERS = {
    "intake": intake,
    "success page": lambda rule, order: blocks_for([order]),
    "explanation": lambda rule, order: explain(order)[0].verdict == Verdict.AWAITING_TRIGGER,
    "backtest": lambda rule, order: backtest(rule).awaiting_trigger,
    "coverage": lambda rule, order: covers_of(sold_skus()[0]),
    "preview and Send Test": lambda rule, order: sample_for(rule).items,
    "preview of a chosen order": lambda rule, order: sample_of(order, rule).items,
    "Send now": lambda rule, order: sendable_for(order, []),
    "mailing": lambda rule, order: to_mail(counted(rule)),
    "documents": lambda rule, order: items_needing_documents(rule, order.id, facts_of(order), []),
}


@pytest.mark.one_database
@pytest.mark.parametrize("caller", CALLERS)
def test_a_caller_finds_the_order_only_if_the_check_says_so(app, monkeypatch, caller):
    report(placed())
    rule = make_rule(trigger=EventType.SHIPPED, document_kinds=["safety"], shows_block=True, block_id=make_block().id)
    order, check = db.session.scalar(select(Order)), Conditions.check
    with monkeypatch.context() as patch:
        patch.setattr(Conditions, "check", lambda conditions, facts, among=None: check(conditions, facts, among=[]))
        assert not CALLERS[caller](rule, order)
    report(placed("1002"))
    assert CALLERS[caller](rule, db.session.scalar(select(Order).filter_by(external_id="1002")))
