"""Each platform gives the facts that it has."""

import pytest

from pm.matching.attributes import attribute_values
from tests.support.shops import (
    connect,
    deliver,
    magento_item,
    magento_order,
    orders,
    shopify_item,
    shopify_order,
    woo_item,
    woo_order,
)

pytestmark = pytest.mark.one_database

TOPICS = {"magento": "order", "shopify": "orders/create", "woocommerce": "order.updated"}
LETTER = ["Ann Lee", "Ring 1", "1010 Wien", "Austria"]


@pytest.fixture
def stored(client):
    def stored(kind, payload, **source):
        connect(kind, **source)
        deliver(client, kind, TOPICS[kind], payload)
        (order,) = orders()
        return order

    return stored


def facts(order):
    return order.country, order.region, order.channel, order.phone, order.address


def test_magento(stored):
    to = {"firstname": "Ann", "lastname": "Lee", "street": ["Ring 1"], "postcode": 1010, "city": "Wien"}
    shipping = {"shipping": {"address": to | {"country_id": "AT", "region_code": "WI"}}}
    payload = magento_order(
        billing_address={"country_id": "DE", "telephone": "555"},
        extension_attributes={"shipping_assignments": [shipping]},
        payment={"method": "m2epropayment", "additional_information": ["amazon", None]},
        items=[magento_item(product_id=17, product_options={"options": [{"label": "Lot", "value": "L1"}]})],
    )
    order = stored("magento", payload)
    assert facts(order) == ("AT", "WI", "amazon", "555", LETTER)
    assert (order.lines[0].product_id, order.lines[0].attributes) == ("17", {"Lot": "L1"})


def test_shopify(stored):
    to = {"first_name": "Ann", "last_name": "Lee", "address1": "Ring 1", "zip": "1010", "city": "Wien", "phone": "555"}
    payload = shopify_order(
        shipping_address=to | {"country_code": "AT"},
        billing_address={"country_code": "US", "province_code": "KY"},
        source_name="pos",
        line_items=[shopify_item(product_id=17, vendor="Acme")],
    )
    order = stored("shopify", payload)
    assert facts(order) == ("AT", None, "pos", "555", LETTER)
    assert (order.lines[0].product_id, order.lines[0].brand) == ("17", "Acme")


@pytest.mark.parametrize(
    ("at_checkout", "state", "accepts"),
    [(True, None, True), (False, None, False), (True, "unsubscribed", False), (None, "subscribed", True), (None,) * 3],
)
def test_shopifys_consent_is_that_of_the_checkout_until_the_buyer_opts_out(stored, at_checkout, state, accepts):
    payload = shopify_order(buyer_accepts_marketing=at_checkout, customer={"email_marketing_consent": {"state": state}})
    assert stored("shopify", payload).accepts_marketing is accepts


def test_woocommerce_without_a_shipping_address_goes_by_the_billing_address(stored):
    billing = {"company": "A &amp; B", "address_1": "1 Elm Road", "city": "Troy", "state": "NY", "postcode": "12180"}
    payload = woo_order(
        billing=billing | {"country": "US", "phone": "555"},
        shipping={"country": "", "address_1": ""},
        created_via="store-api",
        line_items=[woo_item(product_id=17, variation_id=18, image={"src": "https://shop.example/a.jpg"})],
    )
    order = stored("woocommerce", payload)
    assert facts(order) == ("US", "NY", "web", "555", ["A & B", "1 Elm Road", "Troy NY 12180", "United States"])
    assert (order.lines[0].product_id, order.lines[0].image_url) == ("18", "https://shop.example/a.jpg")


def test_woocommerce_keeps_only_the_chosen_hidden_keys_with_all_their_values(stored):
    pairs = [("_serial_number", "A"), ("_serial_number", ["B", 3, {}]), ("_cost", "9"), ("_lot", None)]
    meta = [{"key": key, "value": value} for key, value in pairs]
    payload = woo_order(line_items=[woo_item(meta_data=meta)], meta_data=meta[:1] + meta[2:])
    order = stored("woocommerce", payload, options={"hidden_keys": ["_serial_number", "_lot"]})
    assert attribute_values(order.lines[0].attributes) == {"_serial_number": ["A", "B", "3"]}
    assert order.attributes == {"status": "processing", "_serial_number": "A"}


@pytest.mark.parametrize("odd", [[], [[1]], {"shipping_assignments": 1, "street": {}, "country": []}, None, False])
@pytest.mark.parametrize(
    ("kind", "payload", "names"),
    [
        ("magento", magento_order, "billing_address extension_attributes payment remote_ip"),
        ("shopify", shopify_order, "shipping_address billing_address phone source_name buyer_accepts_marketing"),
        ("woocommerce", woo_order, "shipping created_via"),
    ],
)
def test_odd_facts_do_not_cost_the_order(stored, kind, payload, names, odd):
    assert facts(stored(kind, payload(**dict.fromkeys(names.split(), odd)))) == (None, None, None, None, [])
