import json

import pytest

from pm.matching.facts import OrderFacts
from pm.matching.matcher import Conditions
from pm.matching.wording import Wording
from pm.orders.schema import Line

ENGLISH = Wording(lambda text, **values: text % values, {})
SANDER = Line(
    id="1",
    sku="PP-1",
    name="Sander",
    brand="Straße",
    categories=["Tools>Sanders > Orbital", "Sale"],
    tags=["new", "Corded"],
    qty=3,
    qty_refunded=1,
    price="19.90",
    attributes={"Serial": "pp24-01000", "Voltage": "230", "Colour": " "},
).model_copy(update={"unit_attributes": {"lot": ["L261", "L300"]}})
GLUE = Line(id="2", sku="GLUE", brand="Acme", qty=9)
ORDER = OrderFacts(1, None, [SANDER, GLUE], total="100.00", country="FR", email="Ann@Example.com")


def row(field, test, value, **more):
    return {"field": field, test: value, **more}


def matched(*when, skus="*", order=ORDER, children=False):
    return [match.line.id for match in Conditions.on_items(skus, when, children).check(order).matches]


@pytest.mark.parametrize(
    ("field", "test", "value", "holds"),
    [
        ("item.brand", "in", ["STRASSE"], True),
        ("item.category", "in", ["sanders"], True),
        ("item.category", "in", ["tools > sanders"], True),
        ("item.category", "in", ["Tools>*"], True),
        ("item.category", "in", ["Sand"], False),
        ("item.category", "in", ["T*Orbital"], False),
        ("item.category", "not_in", ["Orbital"], False),
        ("item.tag", "in", ["cord*"], True),
        ("item.attributes.LOT", "in", ["L300"], True),
        ("item.attributes.lot", "not_in", ["L300"], False),
        ("item.attributes.lot", "between", ["L262", "L299"], False),
        ("item.attributes.serial", "between", ["PP24-900", "PP24-1250"], True),
        ("item.attributes.serial", "between", ["PP24-1000", "PP24-1000"], True),
        ("item.attributes.serial", "between", ["PP24-1", "PP24-999"], False),
        ("item.attributes.serial", "at_least", 0, False),
        ("item.attributes.voltage", "at_least", 110, True),
        ("item.qty", "at_most", 2, True),
        ("item.qty", "at_least", 3, False),
        ("item.price", "at_least", "19.9", True),
        ("item.price", "at_least", "19.9000000000000001", False),
        ("order.total", "at_most", 100, True),
        ("customer.email", "in", ["*@example.com"], True),
    ],
)
def test_a_clause_compares_as_the_manual_says(field, test, value, holds):
    assert bool(matched(row(field, test, value), skus="PP-1")) is holds


@pytest.mark.parametrize(
    ("test", "value"), [("in", ["*"]), ("not_in", ["*"]), ("at_least", 0), ("at_most", 9), ("between", ["0", "z"])]
)
def test_a_missing_fact_passes_only_not_in_unless_unknown_ones_are_allowed(test, value):
    assert bool(matched(row("item.attributes.colour", test, value))) is (test == "not_in")
    assert matched(row("item.attributes.colour", test, value, or_unknown=True)) == ["1", "2"]


def test_item_conditions_hold_for_one_and_the_same_line():
    acme, orbital = row("item.brand", "in", ["Acme"]), row("item.category", "in", ["Orbital"])
    assert matched(acme, orbital) == []
    assert matched({"any": [acme, orbital]}) == ["1", "2"]
    assert matched({"any": [acme, {"all": [orbital, row("order.country", "in", ["DE"])]}]}) == ["2"]


def test_a_rule_without_skus_matches_a_line_without_a_sku_and_a_part_only_with_match_children():
    order = OrderFacts(1, None, [Line(id="1", brand="Acme"), Line(id="2"), Line(id="3", parent_id="2", brand="Acme")])
    assert matched(row("item.brand", "in", ["Acme"]), skus="", order=order) == ["1"]
    assert matched(row("item.brand", "in", ["Acme"]), skus="", order=order, children=True) == ["1", "3"]


def test_a_draft_without_skus_that_names_no_item_matches_nothing():
    assert matched(skus="") == matched(row("order.country", "in", ["FR"]), skus="") == []


def test_a_failure_names_the_condition_and_the_value_of_the_closest_line():
    abroad = {"any": [row("order.country", "in", ["DE", "AT"]), row("order.channel", "in", ["pos"])]}
    when = [row("item.category", "in", ["Sanders"]), row("item.attributes.lot", "in", ["L27*"]), abroad]
    result = Conditions.on_items("", when).check(ORDER)
    assert [each.why_not(ORDER, result.lines, ENGLISH) for each in result.failed] == [
        "A condition is not met: the lot is L27*. Line 1, PP-1, has L261, L300. "
        "A condition is not met: the country is one of DE, AT. The order has FR. "
        "A condition is not met: the channel is pos. For this order, that is unknown."
    ]


def test_a_stored_copy_reads_back_as_the_same_sentence():
    either = {"any": [row("order.country", "not_in", ["DE"]), row("order.total", "at_least", 100)]}
    conditions = Conditions.on_items("SOLV-*", [row("item.attributes.lot", "in", ["L1"], or_unknown=True), either])
    assert Conditions.from_json(json.loads(json.dumps(conditions.to_json()))).describe(ENGLISH) == (
        "SKUs: SOLV-*. Conditions: the lot is L1 (or unknown) and "
        "(the country is not DE or the order's total is at least 100)."
    )
