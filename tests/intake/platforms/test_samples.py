"""Public payloads of the platforms give the facts that are listed beside them."""

import json
from datetime import UTC, datetime

import pytest

from pm.intake.payloads import read_json
from pm.intake.platforms import PLATFORMS
from pm.intake.platforms.common import PayloadMeta
from pm.matching.candidates import remaining_qty
from tests.support.builders import emails, make_rule, send
from tests.support.shops import connect, deliver, notifications, orders

pytestmark = pytest.mark.one_database

NOT_TAKEN = ("magento/adobe_io_", "shopify/customers_", "woocommerce/refund_resource")
ORDER_TOPICS = {"magento": "order", "shopify": "orders/updated", "woocommerce": "order.updated"}
DOCUMENT_TOPICS = {"invoice": "invoice", "shipment": "fulfillments/create", "refund": "refunds/create"}


@pytest.fixture
def sources(app):
    return {kind: connect(kind, connected_at=datetime(2000, 1, 1, tzinfo=UTC)) for kind in PLATFORMS}


def samples_of(samples, *kinds):
    expected = json.loads((samples / "EXPECTED.json").read_text())
    chosen = {name: facts for name, facts in expected.items() if facts.get("kind") in kinds}
    assert chosen
    return [(name, facts) for name, facts in chosen.items() if not name.startswith(NOT_TAKEN)]


def events_of(source, topic, body):
    return PLATFORMS[source.kind].events(source, PayloadMeta(topic), read_json(body))


def test_every_order_gives_its_facts(client, samples):
    for name, facts in samples_of(samples, "order", "order_search_page"):
        kind, body = name.partition("/")[0], (samples / name).read_bytes()
        if facts["kind"] == "order_search_page":
            body = json.dumps(json.loads(body)["items"][0]).encode()
        source = connect(kind)
        events = events_of(source, ORDER_TOPICS[kind], body)
        assert deliver(client, kind, ORDER_TOPICS[kind], body).json["outcome"] == "stored", name
        order, types = orders()[-1], {event.type for event in events}
        is_unpaid = kind == "woocommerce" and order.state == "open" and "order.placed" not in types
        found = {
            "order_id": order.external_id,
            "order_number": order.number,
            "recipient": order.email or None,
            "order_status": "awaiting_payment" if is_unpaid else order.state,
            "top_level_skus": list(dict.fromkeys(each.sku for each in order.lines if each.sku and not each.parent_id)),
            "child_skus": list(dict.fromkeys(each.sku for each in order.lines if each.sku and each.parent_id)),
            "lines": [line_facts(line, wanted) for line, wanted in zip(order.lines, facts["lines"], strict=True)],
            "store_id": events[0].order.store,
            "customer_group_id": order.customer_group,
            "currency": order.currency,
            "paid": bool(types & {"invoice.created", "order.refunded"}),
        }
        compared = facts.keys() - {"kind", "note", "test", "total_count"}
        assert {key: found[key] for key in compared} == {key: facts[key] for key in compared}, name
        source.code, source.secret_fingerprint = name, name  # several samples are views of one order


def line_facts(line, wanted):
    live_qty = None if wanted["live_qty"] is None else remaining_qty(line) * line.live
    return {"id": line.id, "sku": line.sku, "parent_id": line.parent_id, "qty": line.qty, "live_qty": live_qty}


def test_every_invoice_shipment_and_refund_gives_its_facts(samples, sources):
    for name, facts in samples_of(samples, *DOCUMENT_TOPICS):
        source, topic = sources[name.partition("/")[0]], DOCUMENT_TOPICS[facts["kind"]]
        body = (samples / name).read_bytes().replace(b'"pending"', b'"success"')  # a pending fulfilment is no shipment
        (event,) = events_of(source, topic, body)
        assert (event.order.id, event.type) == (facts["order_id"], f"{facts['kind']}.created"), name
        if event.invoice:  # it matches the lines of its order, so its own are not read
            assert event.invoice.number == facts["document_number"], name
            continue
        assert [(each.line_id, each.qty) for each in event.subject.lines] == [
            (e["id"], e["qty"]) for e in facts["lines"]
        ]
        assert [each.number for each in getattr(event.subject, "tracking", ())] == facts.get("tracking_numbers", [])


def test_shopifys_canned_order_mails_nobody_with_or_without_the_mark_of_a_test(client, samples, sources):
    make_rule(skus="*")
    headers = json.loads((samples / "shopify/orders_paid.headers.json").read_text())
    for marks in ({"X-Shopify-Test": headers["x-shopify-test"]}, {}):
        deliver(client, "shopify", "orders/paid", (samples / "shopify/orders_paid.json").read_bytes(), headers=marks)
    assert ([each.outcome for each in notifications()], emails()) == (["test", "stored"], [])


def test_the_canned_order_is_mailed_once_it_is_not_cancelled_until_its_refund_comes(client, samples, sources, mail):
    make_rule(skus="SKU2006-*")
    make_rule("later", skus="SKU2006-*", delay_minutes=60)
    order = json.loads((samples / "shopify/orders_create.json").read_bytes()) | {"cancelled_at": None}
    deliver(client, "shopify", "orders/create", order)
    send()
    deliver(client, "shopify", "refunds/create", (samples / "shopify/refunds_create.json").read_bytes())
    assert (mail.recipients, [email.status for email in emails()]) == (["jon@example.com"], ["sent", "cancelled"])


def test_woocommerces_ping_is_answered(client, samples, sources):
    assert client.post("/hooks/woocommerce", data=(samples / "woocommerce/ping.txt").read_bytes()).status_code == 200
