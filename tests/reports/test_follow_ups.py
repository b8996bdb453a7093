import pytest
from sqlalchemy import select

from pm.extensions.database import db
from pm.orders.models import Order
from pm.reports.backtest import backtest
from pm.reports.explain import explain
from tests.support.builders import ago, make_follow_up, make_rule, placed, report, send, set_settings

pytestmark = pytest.mark.usefixtures("app")


def why(code="tips"):
    db.session.commit()
    (found,) = (each for each in explain(db.session.scalar(select(Order))) if each.rule.code == code)
    return found.verdict, found.detail


def test_an_explanation_names_the_email_that_a_follow_up_waits_for(mail):
    make_rule()
    make_follow_up()
    make_follow_up("refill", after="tips")
    report(placed())
    assert why() == ("awaiting_trigger", "It follows the email of solvents, which has not gone yet.")
    assert why("refill") == ("awaiting_trigger", "It follows the email of tips, and this order has had none.")
    send()
    assert why()[0] == "email"


def test_it_says_that_the_earlier_email_was_diverted(mail):
    make_rule()
    make_follow_up()
    set_settings(test_mode="true", test_mode_recipient="me@shop.example")
    report(placed())
    send()
    assert why() == ("awaiting_trigger", "It follows the email of solvents, which Test Mode diverted.")


def test_it_says_which_rule_of_the_chain_does_not_match():
    make_rule()
    make_rule("oils", "OIL-*")
    make_follow_up(skus="BRUSH-1")
    make_follow_up("oil-tips", after="oils")
    report(placed("1", "SOLV-5", "BRUSH-1"))
    assert why() == ("sku", "No pattern matches an item of the email of solvents.")
    assert why("oil-tips")[1].startswith("Its chain starts with oils. No pattern matches")


def test_it_says_that_the_follow_up_was_off_or_not_yet_made(mail):
    make_rule()
    tips = make_follow_up(active=False)
    report(placed())
    send()
    tips.active = True
    make_follow_up("newer")
    assert why()[0] == why("newer")[0] == "rule_changed"
    assert why()[1].endswith("while this follow-up was switched off.")
    assert why("newer")[1].endswith("before this follow-up was made.")


def test_a_backtest_counts_the_chains_orders_and_those_that_a_reorder_would_end():
    make_rule()
    tips, large = make_follow_up(unless_reordered=True), make_follow_up("large", skus="SOLV-10, OIL-1")
    bought = [(40, "SOLV-5"), (37, "SOLV-10"), (35, "OIL-1"), (10, "SOLV-5")]
    report(*(placed(str(days), sku, placed_at=ago(days=days).isoformat()) for days, sku in bought))
    assert (backtest(tips).orders, backtest(tips).reordered) == (3, 1)
    assert (backtest(large).orders, backtest(large).unmatched_patterns) == (1, ["OIL-1"])
