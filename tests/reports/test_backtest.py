from datetime import date
from zoneinfo import ZoneInfo

import pytest

from pm.reports.backtest import MOST_HINTS, Hint, backtest
from pm.reports.nearest_skus import nearest_keys
from pm.rules.models import Rule
from tests.reports.builders import load
from tests.support.builders import emails, event, line, order, placed, report, shipped


def new_email(skus="SOLV-*", **values):
    return Rule(skus=skus, **{"sends_email": True} | values)


def test_a_backtest_counts_each_order_and_buyer_once_and_queues_nothing(app):
    load(order("1", "SOLV-1", "SOLV-5"), order("2", email="Ann@Example.com"), order("3", email=""), order("4", "GLUE"))
    report(placed("5", email="bob@example.com"), placed("6", email="eve@example.com"), event("order.cancelled", "6"))
    result = backtest(new_email(active=False))
    assert (result.orders, result.buyers, emails()) == (4, 2, [])


@pytest.mark.one_database
def test_a_past_order_counts_for_any_trigger_and_a_reported_one_once_it_has_had_it(app):
    load(order("1"))
    report(placed("2"), shipped("2", "1"), placed("3", "SOLV-5", "GLUE"), shipped("3", "2"), placed("4"))
    result = backtest(new_email(trigger="shipment.created"))
    assert (result.orders, result.awaiting_trigger) == (2, 2)


def test_a_rule_that_only_shows_a_block_waits_for_no_trigger(app):
    report(placed())
    assert backtest(new_email(sends_email=False, trigger="shipment.created")).orders == 1


@pytest.mark.one_database
def test_weeks_begin_on_monday_in_the_readers_time_zone(app):
    load(order("1", placed_at="2026-03-01T23:30:00Z"), order("2", placed_at="2026-03-08T12:00:00Z"))
    assert backtest(new_email()).by_week == {date(2026, 2, 23): 1, date(2026, 3, 2): 1}
    assert backtest(new_email(), ZoneInfo("Europe/Berlin")).by_week == {date(2026, 3, 2): 2}


def test_a_pattern_that_matched_nothing_gets_the_nearest_sku_as_orders_spell_it(app):
    load(order("1", "Solv-5", "GLUE-1"), order("2", lines=[line("KIT"), line("Cap", "2", parent_id="1")]))
    result = backtest(new_email("SOVL-*, GLUE-1, cap, ZZZ"))
    assert result.unmatched_patterns == ["SOVL-*", "cap", "ZZZ"]
    assert result.hints == {"SOVL-*": Hint("Solv-5", fits=False), "cap": Hint("Cap", fits=True)}


def test_a_rule_with_more_skus_than_one_query_takes_counts_each_order_once(app):
    skus = [f"S-{number}" for number in range(600)]
    load(order("1", *skus))
    result = backtest(new_email(",".join([*skus, *(f"S-{number}x*" for number in range(300))])))
    assert (result.orders, len(result.unmatched_patterns), len(result.hints)) == (1, 300, MOST_HINTS)


@pytest.mark.parametrize(
    ("pattern", "nearest"),
    [("SOLV-55", "solv-5"), ("SOLV5", "solv-5"), ("750", "00750"), ("THINER*", "thinner-1"), ("*-XLL", "shirt-xl")],
)
def test_the_nearest_sku_is_the_one_that_a_slip_would_explain(pattern, nearest):
    keys = ["solv-1", "solv-5", "solv-500-extra", "00750", "570", "thinner-1", "tin", "shirt-l", "shirt-xl"]
    assert nearest_keys([pattern], keys) == {pattern: nearest}


def test_a_sku_that_grows_past_the_limit_when_its_case_is_folded_is_counted(app):
    load(order("1", "ß" * 200))
    assert backtest(Rule(skus="ß*")).orders == 1
