"""Orders that are odd, converted, split, imported or partly refunded."""

import pytest

from pm.intake.platforms.common import shown_text
from pm.reports.explain import explain
from tests.support import shops
from tests.support.builders import emails, make_rule
from tests.support.shops import LONG_AGO, connect, deliver, make_rules, orders, shopify_item, woo_item, woo_order

pytestmark = pytest.mark.one_database

TOPICS = {"magento": "order", "shopify": "orders/updated", "woocommerce": "order.updated"}


@pytest.fixture
def push(client):
    make_rules()
    connect("magento")
    connect("shopify")
    connect("woocommerce", options={"shipped_statuses": ["completed", "shipped"]})
    return lambda kind, payload, topic=None: deliver(client, kind, topic or TOPICS[kind], payload).json["queued"]


def test_one_odd_line_never_makes_its_order_unreadable(push):
    fields = "id item_id sku name price subtotal total quantity current_quantity qty_ordered qty_refunded product_id"
    fields += " parent_item_id bundled_by price_set meta_data properties"
    for id, value in enumerate([-1, 1, 2, "", "many", "NaN", 1e30, True, [], {"a": 1}, "x" * 2000], 1):
        odd = [dict.fromkeys(fields.split(), value), value, {}]
        assert push("magento", shops.magento_order(id, items=[shops.magento_item(), *odd])), value
        assert push("shopify", shops.shopify_order(id, line_items=[shopify_item(), *odd])), value
        assert push("woocommerce", woo_order(id, line_items=[woo_item(), *odd])), value


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ('Paint<span class="sep"> - </span>Red<br/>5&nbsp;l', "Paint - Red 5 l"),
        ("Tape <wide> &lt;b&gt; &amp; R&D&copy", "Tape <wide> <b> & R&D&copy"),
    ],
)
def test_a_name_reads_as_the_shop_showed_it(written, shown):
    assert shown_text(written) == shown


def test_a_status_does_not_refund_what_amounts_and_quantities_leave(push):
    items = [shops.magento_item(), shops.magento_item(2, "ROPE", qty_refunded=1)]
    assert push("magento", shops.magento_order(state="closed", total_refunded=5, items=items))
    items = [shopify_item(), shopify_item(2, "ROPE", current_quantity=0)]
    assert push("shopify", shops.shopify_order(financial_status="refunded", line_items=items))
    assert push("woocommerce", woo_order(status="refunded", paid=0, refunds=[{"id": 1, "total": "-5.00"}]))


def test_the_whole_amount_refunds_an_order_whatever_its_status(push):
    push("magento", shops.magento_order(state="processing", total_refunded=19.9))
    push("shopify", shops.shopify_order(refunds=[{"transactions": [{"amount": "19.90"}]}]))
    push("woocommerce", woo_order(refunds=[{"id": 1, "total": "-19.90"}]))
    assert ([order.state for order in orders()], emails()) == (["refunded"] * 3, [])


def test_shopifys_cancellation_counts_without_its_date(push):
    assert (push("shopify", shops.shopify_order(), "orders/cancelled"), orders()[0].state) == ([], "cancelled")


def test_shopifys_amounts_are_in_the_buyers_currency(push):
    paid = {"presentment_money": {"amount": "99.00", "currency_code": "EUR"}}
    items = [shopify_item(price="108.00", price_set=paid)]
    push("shopify", shops.shopify_order(currency="USD", total_price="108.00", total_price_set=paid, line_items=items))
    (order,) = orders()
    assert (order.currency, order.total, order.lines[0].price) == ("EUR", "99.00", "99.00")


@pytest.mark.parametrize(("currency", "price"), [("EUR", "11.9"), ("USD", "10")])
def test_magentos_price_has_tax_where_shops_show_it(push, currency, price):
    items = [shops.magento_item(price=10, price_incl_tax=11.9)]
    push("magento", shops.magento_order(order_currency_code=currency, items=items))
    assert orders()[0].lines[0].price == price


def test_an_order_imported_into_shopify_is_history_with_its_payment_and_fulfilment(push):
    push("shopify", shops.shopify_fulfilment(), "fulfillments/create")
    push("shopify", shops.shopify_order(processed_at=shops.shopify_time(LONG_AGO)), "orders/paid")
    assert (emails(), len(orders())) == ([], 1)
    assert push("shopify", shops.shopify_order(8, processed_at=shops.shopify_time(-3))) == ["placed"]


def test_shopifys_bundle_matches_where_it_is_named_and_is_explained_where_not(app, push):
    make_rule("kit", "KIT", match_children=True)
    parts = [shopify_item(sales_line_item_group_id=5)]
    named = shops.shopify_order(1, line_items=parts, line_item_groups=[{"id": 5, "variant_sku": "KIT"}])
    assert sorted(push("shopify", named)) == ["kit", "placed"]
    assert push("shopify", shops.shopify_order(2, line_items=parts)) == ["placed"]
    with app.test_request_context():
        assert "part of a bundle" in next(each.words for each in explain(orders()[1]) if each.rule.code == "kit")


@pytest.mark.parametrize(
    ("now", "sku"),
    [
        ({"product_id": 17, "variation_id": 18}, "SOLV-5"),  # renamed
        ({"product_id": 17, "variation_id": 0}, "SOLV-5"),  # the variation is deleted
        ({"product_id": 17, "variation_id": 19}, "NEW"),
        ({"product_id": 20}, "NEW"),
    ],
)
def test_a_line_keeps_its_sku_until_it_holds_another_product(push, now, sku):
    push("woocommerce", woo_order(line_items=[woo_item(product_id=17, variation_id=18)]))
    push("woocommerce", woo_order(updated=5, line_items=[woo_item(sku="NEW", **now)]))
    assert orders()[0].lines[0].sku == sku


@pytest.mark.parametrize("ids", [(7, 8, 9), (9, 8, 7)])
def test_a_marketplaces_sub_orders_add_no_email(push, ids):
    items = [woo_item(), woo_item(2, "SOLV-10")]
    family = {7: (0, items), 8: (7, items[:1]), 9: (7, items[1:])}
    for id in ids:
        push("woocommerce", woo_order(id, "on-hold", parent_id=family[id][0], line_items=family[id][1]))
    assert len(emails()) == 1
    assert push("woocommerce", woo_order(10, "on-hold", parent_id=7, line_items=[woo_item(sku="SOLV-1")]))


@pytest.mark.parametrize("told", [{"meta_data": [{"key": "wpml_language", "value": "fr"}]}, {"lang": "fr"}])
def test_wpml_and_polylang_give_the_orders_language(push, told):
    push("woocommerce", woo_order(**told))
    assert orders()[0].locale == "fr"


def test_an_order_from_before_the_source_is_mailed_when_it_gets_a_listed_status(push):
    assert push("woocommerce", woo_order(status="shipped", created=-5 * 86400, updated=5)) == ["shipped"]
