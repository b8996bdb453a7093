from pm.orders.models import OrderLine
from pm.orders.skus import stored_keys, suggest
from tests.support.builders import placed, report


def test_each_stored_sku_is_listed_once(app):
    assert stored_keys(OrderLine.sku_key) == []
    report(placed("1", "B-2", "b-1", "A", "Bä", "C", None), placed("2", "B-1"))
    assert stored_keys(OrderLine.sku_key) == ["a", "b-1", "b-2", "bä", "c"]
    assert stored_keys(OrderLine.sku_key, "b") == ["b-1", "b-2", "bä"]


def test_suggestions_begin_with_the_text_or_else_hold_it(app):
    report(placed("1", "solv-5", "A-SOLV", "100%", "1000", "GLUE"), placed("2", "SOLV-5"))
    assert suggest(" Solv") == [("SOLV-5", "Product SOLV-5"), ("A-SOLV", "Product A-SOLV")]
    assert [product.sku for product in suggest("0%")] == ["100%"]
    assert (len(suggest("l", most=2)), suggest("")) == (2, [])
