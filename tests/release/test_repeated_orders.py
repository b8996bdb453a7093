"""A shop repeats an order that is stored as 1.0.0 read it, and today's reading tells more about it."""

import pytest
from sqlalchemy import update

from pm.extensions.database import connection, db
from pm.intake.platforms.parent_skus import remember
from pm.orders.models import OrderLine
from tests.support import shops
from tests.support.builders import emails, make_rule, make_template, send

EUROS = {"presentment_money": {"amount": "18.00", "currency_code": "EUR"}}
# The topic, what 1.0.0 read of the order, all of it, and the price that the buyer saw.
ORDERS = {
    "magento": (
        "order",
        shops.magento_order(),
        shops.magento_order(items=[shops.magento_item(product_id=3, product_type="configurable", price_incl_tax=23.5)]),
        "€23.50",
    ),
    "shopify": (
        "orders/updated",
        shops.shopify_order(currency="USD"),
        shops.shopify_order(
            currency="USD",
            total_price_set=EUROS,
            line_items=[shops.shopify_item(price_set=EUROS, sales_line_item_group_id=3)],
            line_item_groups=[{"id": 3, "sku": "KIT"}],
        ),
        "€18.00",
    ),
    "woocommerce": (
        "order.updated",
        shops.woo_order(),
        shops.woo_order(
            prices_include_tax=True,
            line_items=[shops.woo_item(product_id=3, variation_id=4, subtotal="19.90", subtotal_tax="3.60")],
        ),
        "€23.50",
    ),
}


def store_lines_as(**values):
    connection().execute(update(OrderLine).values(catalogue_ref=None, **values))
    db.session.commit()


def deliver_woo(client, **values):
    shops.deliver(client, "woocommerce", "order.updated", shops.woo_order(**values))


@pytest.mark.parametrize("kind", ORDERS)
def test_a_repeat_keeps_the_waiting_email_and_fires_no_newer_rule(client, mail, kind):
    topic, earlier, whole, price = ORDERS[kind]
    source = shops.connect(kind)
    make_rule(template=make_template(subject="{{ items.first.price | money }}"))
    shops.deliver(client, kind, topic, earlier)
    store_lines_as()
    make_rule("newer", "KIT, SOLV-*", match_children=True)
    remember(source.id, {"3": "KIT"})
    shops.deliver(client, kind, topic, whole)
    send()
    assert [line.parent_sku for line in shops.orders()[0].lines] == ["KIT"]
    assert [message.subject for message in mail.received] == [price]


@pytest.mark.parametrize("sku_today", ["", "THINNER"])
def test_a_line_whose_name_was_stored_with_tags_keeps_the_sku_that_it_was_sold_under(client, sku_today):
    name = "Solvent<span> - </span>5 l"
    shops.connect("woocommerce")
    make_rule()
    deliver_woo(client)
    store_lines_as(name=name)
    make_rule("newer", "THINNER")
    deliver_woo(client, updated=5, line_items=[shops.woo_item(sku=sku_today, name=name)])
    assert [(email.status, email.items[0]["sku"]) for email in emails()] == [("pending", "SOLV-5")]


def test_a_product_that_gets_its_first_sku_after_the_sale_fires_no_newer_rule(client):
    shops.connect("woocommerce")
    deliver_woo(client, line_items=[shops.woo_item(sku="", name="Solvent", product_id=3)])
    make_rule()
    deliver_woo(client, updated=5, line_items=[shops.woo_item(name="Solvent", product_id=3)])
    assert ([line.sku for line in shops.orders()[0].lines], emails()) == (["SOLV-5"], [])


def test_a_stored_sub_order_triggers_nothing_more_and_its_cancellation_stops_its_email(client):
    shops.connect("woocommerce")
    make_rule()
    make_rule("shipped", trigger="shipment.created")
    for id in (7, 8):
        deliver_woo(client, id=id, paid=0)
    deliver_woo(client, id=8, parent_id=7, paid=0, updated=5, status="completed")
    deliver_woo(client, id=8, parent_id=7, paid=0, updated=6, status="cancelled")
    assert [email.status for email in emails()] == ["pending", "cancelled"]
