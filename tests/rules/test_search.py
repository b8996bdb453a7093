from pm.rules.models import Rule
from pm.rules.search import RuleSearch
from tests.reports.builders import load
from tests.support.builders import ago, line, make_store, order


def most_recent(skus="SOLV-*", **values):
    found = next(RuleSearch(Rule(skus=skus, **values).conditions).newest_first(), None)
    return found and found.order.number


def test_the_most_recent_order_is_the_last_placed_that_matches_within_the_scope(app):
    store = make_store("de")
    load(
        order("part", lines=[line("KIT"), line("SOLV-5", "2", parent_id="1")], placed_at=ago(days=1)),
        order("newest", placed_at=ago(days=2)),
        order("german", store="de", placed_at=ago(days=3)),
        order("trade", customer_group="Trade", placed_at=ago(days=4)),
    )
    for later_orders in (0, 101):
        load(*(order(str(number), "GLUE") for number in range(later_orders)))
        assert most_recent() == "newest"
        assert most_recent(match_children=True) == "part"
        assert most_recent(store_ids=[store.id]) == "german"
        assert most_recent(customer_groups=["trade"]) == "trade"
        assert most_recent("NONE") is None
