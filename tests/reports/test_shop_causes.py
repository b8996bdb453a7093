import pytest

from pm.intake.source_health import last_event_times
from pm.reports.explain import explain
from pm.reports.order_lookup import describe_missing_order
from tests.support.builders import make_rule
from tests.support.shops import (
    LONG_AGO,
    connect,
    deliver,
    magento_order,
    orders,
    shopify_order,
    shopify_time,
    woo_order,
)

pytestmark = pytest.mark.one_database


def why():
    return explain(orders()[0])[0]


def test_a_declined_payment_is_not_called_a_cancellation(client):
    connect("woocommerce")
    make_rule()
    deliver(client, "woocommerce", "order.updated", woo_order(status="failed"))
    assert (why().verdict, "declined" in why().words, "cancelled" in why().words) == ("awaiting_trigger", True, False)


@pytest.mark.parametrize(("status", "words"), [("shipped", "status is shipped, which"), ("processing", "No shipment")])
def test_a_status_that_may_mean_shipped_is_named(client, status, words):
    connect("woocommerce")
    make_rule(trigger="shipment.created")
    deliver(client, "woocommerce", "order.updated", woo_order(status=status, paid=1))
    assert words in why().words


@pytest.mark.parametrize(("trigger", "is_named"), [("shipment.created", True), ("invoice.created", False)])
def test_an_unreadable_shipment_is_named_for_the_rules_that_wait_for_it(client, trigger, is_named):
    connect("magento")
    make_rule(trigger=trigger)
    deliver(client, "magento", "order", magento_order())
    deliver(client, "magento", "shipment", {"order_id": 7})
    assert ("could not be read" in why().words) == is_named


@pytest.mark.parametrize("asked", ["7", "1001", "#1001"])
def test_an_unreadable_order_is_found_by_its_id_or_its_number(client, asked):
    connect("shopify")
    deliver(client, "shopify", "orders/create", shopify_order(name="#1001", created_at="soon"))
    assert "could not be read" in " ".join(describe_missing_order(asked, last_event_times()))
    assert not list(describe_missing_order("1002", last_event_times()))


def test_an_order_that_was_imported_into_shopify_says_so(client):
    connect("shopify")
    make_rule()
    deliver(client, "shopify", "orders/create", shopify_order(processed_at=shopify_time(LONG_AGO)))
    assert "imported into the shop" in why().words
