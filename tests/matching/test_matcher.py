import json

import pytest

from pm.matching.conditions import CustomerGroupCondition, SkuCondition, StoreCondition
from pm.matching.facts import OrderFacts
from pm.matching.matcher import Conditions
from pm.matching.wording import Wording
from pm.orders.schema import Line

SHIRT = [Line(id="1", sku="SHIRT"), Line(id="2", sku="SHIRT-M", parent_id="1")]
KIT = [Line(id="3", sku="KIT"), Line(id="4", sku="GLUE", parent_id="3"), Line(id="5", sku="BRUSH", parent_id="3")]
VARIANT = [Line(id="6", sku="CAP-RED", parent_sku="CAP")]


def matched(skus, lines, children=False, shipped=None):
    conditions = Conditions(StoreCondition(), CustomerGroupCondition(), SkuCondition(skus, children))
    return [match.line.id for match in conditions.check(OrderFacts(1, None, lines, shipped)).matches]


def test_without_match_children_only_top_level_lines_count():
    assert matched("SHIRT-M, GLUE, CAP, KIT", SHIRT + KIT + VARIANT) == ["3"]


def test_with_match_children_parts_variants_and_catalogue_parents_count():
    assert matched("SHIRT-M, GLUE, CAP", SHIRT + KIT + VARIANT, children=True) == ["2", "4", "6"]


def test_a_purchase_appears_once_when_parent_and_child_both_match():
    assert matched("SHIRT*", SHIRT, children=True) == ["1"]


@pytest.mark.parametrize("gone", [{"qty_cancelled": 2}, {"qty_refunded": 2}, {"qty_cancelled": 1, "qty_refunded": 1}])
def test_a_line_that_is_fully_gone_is_no_candidate_and_neither_are_its_children(gone):
    assert matched("*", [Line(id="3", sku="KIT", qty=2, **gone), *KIT[1:]], children=True) == []


def test_a_line_that_is_partly_refunded_still_counts():
    assert matched("A", [Line(id="1", sku="A", qty=1.5, qty_refunded=1)]) == ["1"]


def test_a_shipment_matches_its_own_lines_and_their_children():
    assert matched("*", SHIRT + KIT, shipped={"3"}) == ["3"]
    assert matched("GLUE, SHIRT-M", SHIRT + KIT, children=True, shipped={"3"}) == ["4"]
    assert matched("GLUE", SHIRT + KIT, shipped={"4"}) == []


def test_the_deepest_nesting_that_an_order_can_have_is_matched():
    lines = [Line(id=str(number), sku=f"P{number}", parent_id=str(number - 1)) for number in range(5_000)]
    assert matched("P4999", lines, children=True) == ["4999"]


TRADE_GLUE = Conditions(StoreCondition([2]), CustomerGroupCondition(["Trade"]), SkuCondition("GLUE, PASTE-*", True))
ENGLISH = Wording(lambda text, **values: text % values, {1: "Main", 2: "Berlin"})


def test_each_condition_that_fails_says_why():
    order = OrderFacts(1, "retail", SHIRT)
    assert [condition.why_not(order, order.candidates, ENGLISH) for condition in TRADE_GLUE.check(order).failed] == [
        "The order is from Main, and the rule is for Berlin.",
        "The customer group is retail, and the rule is for Trade.",
        "No pattern matches a SKU of this order: SHIRT, SHIRT-M.",
    ]


def test_conditions_describe_only_what_they_restrict():
    skus = "SKUs, also as parts or variants: GLUE, PASTE-*."
    assert TRADE_GLUE.describe(ENGLISH) == f"Stores: Berlin. Customer groups: Trade. {skus}"
    assert TRADE_GLUE.unscoped().describe(ENGLISH) == skus


def test_conditions_come_back_from_json_as_they_were():
    assert TRADE_GLUE.check(OrderFacts(2, "TRADE", KIT)).matches
    assert Conditions.from_json(json.loads(json.dumps(TRADE_GLUE.to_json()))) == TRADE_GLUE
