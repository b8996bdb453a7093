from pm.matching.anchors import AnchorIndex
from pm.matching.facts import OrderFacts
from pm.matching.fields import Subject
from pm.matching.matcher import Conditions
from pm.orders.schema import Line


def found(rules, **facts):
    index = AnchorIndex([Conditions.on_items(skus, when).tree for skus, when in rules])
    line = Line(id="1", sku="A", **facts)
    return index.find(Subject(OrderFacts(1, None, [line]), line, match_children=True))


def test_rules_that_share_their_skus_and_category_are_told_apart_by_what_they_do_not_share():
    tools = {"field": "item.category", "in": ["Tools"]}
    rules = [("*", [tools, {"field": "item.brand", "in": [f"Brand {number}"]}]) for number in range(100)]
    assert found(rules, categories=["Tools"], brand="brand 7") == {7}


def test_only_the_ranges_that_span_a_value_are_found():
    ends = [(0, 1000), *((start, start + 9) for start in range(10, 200, 10))]
    rules = [("A", [{"field": "item.attributes.serial", "between": [f"S{a}", f"S{b}"]}]) for a, b in ends]
    assert found(rules, attributes={"serial": "s0039"}) == {0, 3}
