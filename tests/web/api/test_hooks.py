import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from flask.testing import FlaskClient
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy.exc import OperationalError

from pm.intake.notifications import receiving
from tests.support import shops
from tests.support.builders import emails, make_rule, make_source, send, the_email
from tests.support.shops import connect, deliver, notifications, orders

ORDERS = {
    "magento": ("order", shops.magento_order(), "items", "qty_ordered"),
    "shopify": ("orders/create", shops.shopify_order(), "line_items", "quantity"),
    "woocommerce": ("order.created", shops.woo_order(), "line_items", "quantity"),
}
each_platform = pytest.mark.parametrize("kind", ORDERS)


@each_platform
@pytest.mark.one_database
def test_a_wrong_or_missing_signature_gets_401_and_stores_nothing(client, kind):
    connect(kind)
    topic, order, *_ = ORDERS[kind]
    strange = dict.fromkeys(["X-Magento-Signature", "X-Shopify-Hmac-Sha256", "X-WC-Webhook-Signature"], "é")
    replies = [
        deliver(client, kind, topic, order, secret="another secret"),
        deliver(client, kind, topic, order, headers=strange),
        client.post(f"/hooks/{kind}/order", json=order),
    ]
    assert {(reply.status_code, reply.mimetype) for reply in replies} == {(401, "application/problem+json")}
    assert (notifications(), orders()) == ([], [])


@pytest.mark.one_database
def test_an_unknown_source_an_api_source_and_a_ping_for_another_platform_get_401(client):
    make_source("shop")
    connect("shopify")
    for code in ("nobody", "shop", "shopify"):
        assert client.post(f"/hooks/{code}", data="webhook_id=1").status_code == 401


@each_platform
@pytest.mark.one_database
def test_an_unknown_topic_gets_200_and_shows_as_ignored(client, kind):
    connect(kind)
    assert deliver(client, kind, "coupon", {"id": 1}).status_code == 200
    assert [(each.topic, each.outcome, each.payload) for each in notifications()] == [("coupon", "ignored", None)]
    assert ORDERS[kind][0] in notifications()[0].note


@each_platform
def test_odd_text_odd_extras_a_64_bit_id_and_half_a_quantity_are_taken_and_the_email_goes(client, mail, kind):
    connect(kind)
    make_rule()
    topic, order, lines, qty = ORDERS[kind]
    line = order[lines][0] | {
        "name": "a\0b\ud800",
        qty: 1.5,
        "price": "free",
        "meta_data": {"3": {}},
        "properties": [7],
    }
    deliver(client, kind, topic, order | {"id": 2**63 + 1, "entity_id": 2**63 + 1, lines: [line]})
    send()
    assert (mail.recipients, orders()[0].external_id, the_email().items[0]["qty"]) == (
        ["ann@example.com"],
        "9223372036854775809",
        1.5,
    )


def test_the_same_delivery_on_16_connections_at_once_queues_one_email(app):
    connect("magento")
    make_rule()
    with ThreadPoolExecutor(16) as pool:
        clients = [FlaskClient(app, app.response_class) for _ in range(16)]
        replies = list(pool.map(lambda client: deliver(client, "magento", "order", shops.magento_order()), clients))
    assert ([reply.status_code for reply in replies], len(emails())) == ([200] * 16, 1)


@pytest.mark.one_database
def test_a_database_error_gets_503_so_that_the_shop_tries_again(client, monkeypatch):
    def fail(*_):
        raise OperationalError("INSERT", {}, Exception("the disk is full"))

    connect("magento")
    monkeypatch.setattr(receiving, "take_events", fail)
    reply = deliver(client, "magento", "order", shops.magento_order())
    assert (reply.status_code, "Retry-After" in reply.headers, notifications()) == (503, True, [])


@pytest.mark.one_database
def test_a_body_past_the_limit_gets_413(client):
    connect("magento")
    assert (deliver(client, "magento", "order", b" " * (5 * 2**20 + 1)).status_code, notifications()) == (413, [])


ODD = [None, True, -1, 1e400, 10**40, "", "x" * 300, "0001-01-01T00:00:00+14:00", "9999-12-31 23:59:59", [], [1], {}]
PAYLOADS = [
    *((kind, topic, order) for kind, (topic, order, *_) in ORDERS.items()),
    *(("magento", entity, shops.magento_document(tracks=[])) for entity in ("invoice", "shipment", "creditmemo")),
    ("shopify", "fulfillments/create", shops.shopify_fulfilment(tracking_numbers=[])),
    ("shopify", "refunds/create", shops.shopify_refund()),
]


@pytest.mark.one_database
def test_whatever_is_signed_gets_200(client):
    make_rule()
    for kind in ORDERS:
        connect(kind)

    @settings(max_examples=80)
    @given(st.sampled_from(PAYLOADS), st.sampled_from(ODD), st.data())
    def check(notification, odd, data):
        kind, topic, payload = json.loads(json.dumps(notification))
        lines = [value[0] for value in payload.values() if value and isinstance(value, list)]
        part, key = data.draw(st.sampled_from([(part, key) for part in (payload, *lines) for key in part]))
        part[key] = odd
        assert deliver(client, kind, topic, payload).status_code == 200

    check()
