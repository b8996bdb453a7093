import pytest

from pm.outbox import reasons
from tests.support.builders import emails, send, the_email
from tests.support.shops import LONG_AGO, connect, deliver, make_rules, notifications, orders, woo_item, woo_order

pytestmark = pytest.mark.one_database


@pytest.fixture
def push(client):
    make_rules()
    connect("woocommerce", options={"shipped_statuses": ["completed", "shipped"]})
    return lambda payload: deliver(client, "woocommerce", "order.updated", payload).json["queued"]


def test_each_new_snapshot_fires_what_has_happened_since_the_last(push):
    statuses = ["pending", "on-hold", "processing", "processing", "completed"]
    queued = [push(woo_order(status=status, updated=second)) for second, status in enumerate(statuses)]
    assert queued == [[], ["placed"], ["invoiced"], [], ["shipped"]]


def test_a_first_snapshot_that_has_skipped_statuses_fires_them_all(push):
    assert push(woo_order(status="completed")) == ["placed", "invoiced", "shipped"]


@pytest.mark.parametrize("status", ["checkout-draft", "pending", "failed", "cancelled", "refunded", "quote-sent"])
def test_drafts_and_unpaid_orders_trigger_nothing(push, status):
    assert push(woo_order(status=status)) == []
    assert len(orders()) == (status != "checkout-draft")


def test_an_unpaid_order_that_was_cancelled_may_be_paid_later(push):
    push(woo_order(status="pending"))
    push(woo_order(status="cancelled", updated=5))
    assert push(woo_order(updated=9, paid=9)) == ["placed", "invoiced"]


def test_the_email_of_an_unpaid_order_stops_with_its_cancellation_and_goes_once_it_is_paid(push, mail):
    push(woo_order(status="on-hold"))
    push(woo_order(status="cancelled", updated=5))
    assert (the_email().status, the_email().error) == ("cancelled", reasons.LINES_GONE)
    push(woo_order(updated=9, paid=9, email="new@example.com"))
    send()
    assert (sorted(each.subject for each in mail.received), mail.recipients) == (
        ["invoiced", "placed"],
        ["new@example.com"] * 2,
    )


def test_an_email_that_has_gone_does_not_go_again_when_the_order_is_reopened(push, mail):
    for second, status in enumerate(["on-hold", "cancelled", "on-hold"]):
        push(woo_order(status=status, updated=second))
        send()
    assert mail.only.subject == "placed"


def test_a_paid_order_that_was_cancelled_counts_again_once_it_is_reopened(push):
    for second, status in enumerate(["processing", "cancelled"]):
        push(woo_order(status=status, updated=second, paid=0))
    assert [email.error for email in emails()] == [reasons.ORDER_CLOSED["cancelled"]] * 2
    push(woo_order(status="completed", updated=2, paid=0))
    assert ([email.status for email in emails()], orders()[0].state) == (["pending"] * 3, "open")


def test_an_update_of_an_old_completed_order_triggers_nothing(push):
    old = woo_order(status="completed", created=LONG_AGO, paid=LONG_AGO)
    assert (push(old | {"date_modified_gmt": woo_order()["date_created_gmt"]}), len(orders())) == ([], 1)


def test_a_status_without_a_date_ships_an_old_order_only_if_it_is_seen_to_change(push):
    assert push(woo_order(1, "shipped", created=LONG_AGO, updated=5)) == []
    assert push(woo_order(2, "processing", created=LONG_AGO, updated=5)) == []
    assert push(woo_order(2, "shipped", created=LONG_AGO, updated=9)) == ["shipped"]


def test_completed_is_not_shipped_unless_the_merchant_says_so(client):
    make_rules()
    connect("woocommerce", options={"shipped_statuses": ["dispatched"]})
    reply = deliver(client, "woocommerce", "order.created", woo_order(status="completed"))
    assert reply.json["queued"] == ["placed", "invoiced"]


def test_entities_are_decoded_and_a_plugins_tracking_is_read(push, mail):
    tracking = {"key": "_wc_shipment_tracking_items", "value": [{"tracking_provider": "DHL", "tracking_number": "T1"}]}
    size = {"key": "pa_size", "display_key": "Size", "display_value": "S &amp; M"}
    item = woo_item(name="Ann&#8217;s <b>", quantity=1.5, meta_data=[size, {"key": "_x", "display_value": ["a"]}])
    push(woo_order(status="shipped", line_items=[item, woo_item(2, 750)], meta_data=[tracking]))
    send()
    first, second = orders()[0].lines
    assert (first.name, first.qty, first.attributes, second.sku) == ("Ann’s <b>", 1.5, {"Size": "S & M"}, "750")
    assert "T1" in next(message.text for message in mail.received if message.subject == "shipped")


def test_the_unsigned_ping_gets_exactly_200_and_cannot_fill_the_table(client, push):
    for path in ("/hooks/woocommerce", "/hooks/woocommerce/"):
        assert client.post(path, data={"webhook_id": "12"}).status_code == 200
    assert [(each.topic, each.outcome) for each in notifications()] == [("ping", "test")]


def test_a_webhook_whose_owner_lost_access_says_so(push):
    push({"code": "woocommerce_rest_cannot_view", "message": "Sorry", "data": {"status": 401}})
    assert "Make the webhook anew" in notifications()[0].note
