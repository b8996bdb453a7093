import pytest

from pm.outbox import reasons
from tests.support.builders import emails, make_store, send, the_email
from tests.support.shops import (
    LONG_AGO,
    connect,
    deliver,
    make_rules,
    notifications,
    orders,
    shopify_fulfilment,
    shopify_item,
    shopify_order,
    shopify_refund,
    shopify_time,
)

pytestmark = pytest.mark.one_database


@pytest.fixture
def push(client):
    make_rules()
    connect("shopify", store_map={"de.example": make_store("de").id})
    return lambda topic, payload, **headers: deliver(client, "shopify", topic, payload, headers=headers).json


def test_an_order_its_payment_and_its_fulfilment_each_fire_their_rule(push, mail):
    two_lines = [shopify_item(1), shopify_item(2, "SOLV-9")]
    assert push("orders/create", shopify_order(line_items=two_lines))["queued"] == ["placed"]
    assert push("orders/paid", shopify_order(updated=5, line_items=two_lines))["queued"] == ["invoiced"]
    assert push("fulfillments/create", shopify_fulfilment(lines=[2]))["queued"] == ["shipped"]
    assert push("fulfillments/update", shopify_fulfilment(lines=[2], tracking_numbers=["1Z9"]))["queued"] == []
    send()
    shipped = next(message.text for message in mail.received if message.subject == "shipped")
    assert ("SOLV-9 1Z9" in shipped, "SOLV-5" in shipped, len(mail.received)) == (True, False, 3)


def test_a_test_notification_shows_as_received_and_mails_nobody(push):
    assert push("orders/create", shopify_order(), **{"X-Shopify-Test": "true"}) == {"outcome": "test", "queued": []}
    assert ([each.outcome for each in notifications()], orders(), emails()) == (["test"], [], [])


def test_an_update_of_an_old_paid_order_triggers_nothing(push):
    reply = push("orders/updated", shopify_order(created=LONG_AGO, updated=5, financial_status="paid"))
    assert (reply, len(orders())) == ({"outcome": "stored", "queued": []}, 1)


def test_an_older_snapshot_shows_as_outdated(push):
    push("orders/updated", shopify_order(updated=5, email="new@example.com"))
    assert push("orders/create", shopify_order())["outcome"] == "stale"
    assert the_email().recipient == "new@example.com"


@pytest.mark.parametrize(
    ("topic", "payload", "reason"),
    [
        ("orders/cancelled", shopify_order(updated=5, cancelled_at=shopify_time(5)), reasons.ORDER_CLOSED["cancelled"]),
        ("orders/updated", shopify_order(updated=5, financial_status="refunded"), reasons.ORDER_CLOSED["refunded"]),
        ("orders/updated", shopify_order(updated=5, line_items=[shopify_item(current_quantity=0)]), reasons.LINES_GONE),
        ("orders/updated", shopify_order(updated=5, refunds=[shopify_refund()]), reasons.LINES_GONE),
        ("refunds/create", shopify_refund(), reasons.LINES_GONE),
    ],
)
def test_a_cancellation_or_a_refund_cancels_the_waiting_email(push, topic, payload, reason):
    push("orders/create", shopify_order())
    push(topic, payload)
    assert the_email().error == reason


def test_a_refund_that_is_also_in_the_order_counts_once(push):
    push("orders/create", shopify_order(line_items=[shopify_item(quantity=2)]))
    push("refunds/create", shopify_refund())
    push("orders/updated", shopify_order(updated=5, line_items=[shopify_item(quantity=2, current_quantity=1)]))
    assert (the_email().status, orders()[0].lines[0].qty_refunded) == ("pending", 1)


def test_a_failed_fulfilment_is_no_shipment(push):
    push("orders/create", shopify_order())
    assert push("fulfillments/create", shopify_fulfilment(status="failure")) == {"outcome": "ignored", "queued": []}


def test_the_address_falls_back_and_an_order_without_one_fails_visibly(push):
    push("orders/create", shopify_order(1, email="", contact_email="contact@example.com"))
    push("orders/create", shopify_order(2, email=None, customer={"email": "account@example.com"}))
    push("orders/create", shopify_order(3, email=None, customer=None))
    assert [email.recipient for email in emails()] == ["contact@example.com", "account@example.com", ""]
    assert emails()[2].error == reasons.NO_ADDRESS


def test_the_shop_domain_picks_the_store_and_shown_properties_become_attributes(push):
    properties = [{"name": "Engraving", "value": "Ann"}, {"name": "_app", "value": "1"}, {"name": "x", "value": {}}]
    order = shopify_order(line_items=[shopify_item(properties=properties)], customer_locale="de-DE")
    push("orders/create", order, **{"X-Shopify-Shop-Domain": "de.example"})
    (stored,) = orders()
    assert (stored.store_id != stored.source.store_id, stored.locale) == (True, "de-DE")
    assert stored.lines[0].attributes == {"Engraving": "Ann"}
