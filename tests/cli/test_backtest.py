import json

import pytest

from tests.reports.builders import load
from tests.support.builders import make_rule, order
from tests.support.commands import pm

pytestmark = [pytest.mark.usefixtures("app"), pytest.mark.one_database]


def test_a_backtest_prints_its_counts_and_the_patterns_that_matched_nothing():
    load(order("1"), order("2"), order("3", "THINNER-1"))
    make_rule(skus="SOLV-*, THINER-1")
    assert json.loads(pm("backtest", "solvents", "--format", "json").stdout) == {
        "orders": 2,
        "buyers": 1,
        "awaiting_trigger": 0,
        "marketplace_buyers": 0,
        "unmatched_patterns": ["THINER-1"],
        "nearest_skus": {"THINER-1": "THINNER-1"},
    }
    lines = [line.split() for line in pm("backtest", "solvents").stdout.splitlines()]
    assert (lines[1], lines[-1]) == (["2", "1", "0", "0"], ["THINER-1", "THINNER-1"])


def test_an_unknown_rule_is_answered_with_the_known_ones():
    make_rule()
    assert "There is no rule glue. The rules are: solvents." in pm("backtest", "glue", status=1).stderr
