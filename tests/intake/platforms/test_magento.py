import pytest

from pm.outbox import reasons
from tests.support.builders import emails, make_store, send, the_email
from tests.support.shops import (
    LONG_AGO,
    connect,
    deliver,
    magento_document,
    magento_item,
    magento_order,
    make_rules,
    notifications,
    orders,
)

pytestmark = pytest.mark.one_database


@pytest.fixture
def source(app):
    make_rules()
    return connect("magento", store_map={"2": make_store("de").id})


@pytest.fixture
def push(client, source):
    return lambda entity, payload: deliver(client, "magento", entity, payload).json


def test_an_order_its_invoice_and_its_shipment_each_fire_their_rule(push, mail):
    assert push("order", magento_order())["queued"] == ["placed"]
    assert push("invoice", magento_document())["queued"] == ["invoiced"]
    assert push("shipment", magento_document(tracks=[{"title": "DHL", "track_number": 340434}]))["queued"] == [
        "shipped"
    ]
    send()
    assert mail.recipients == ["ann@example.com"] * 3
    assert "SOLV-5 340434" in next(message.text for message in mail.received if message.subject == "shipped")


def test_an_entity_may_come_wrapped_as_mage_os_sends_it(push):
    assert push("order", {"id": "a-uuid", "type": "sales.order.created", "data": magento_order()})["queued"]


def test_a_guest_has_group_0_and_the_name_of_the_billing_address(push):
    push("order", magento_order())
    assert [(order.customer_group, order.buyer_name, order.number) for order in orders()] == [
        ("0", "Ann Lee", "000000007")
    ]


def test_an_unmapped_store_falls_back_to_that_of_the_source(push, source):
    push("order", magento_order(1, store_id=2))
    push("order", magento_order(2, store_id=3))
    assert [order.store_id for order in orders()] == [source.store_map["2"], source.store_id]


def test_an_invoice_waits_for_its_order(push):
    assert push("invoice", magento_document())["outcome"] == "waiting"
    assert sorted(push("order", magento_order())["queued"]) == ["invoiced", "placed"]


def test_an_update_of_an_old_order_is_stored_and_only_a_new_shipment_triggers(push):
    assert push("order", magento_order(created=LONG_AGO, updated=5)) == {"outcome": "stored", "queued": []}
    assert push("invoice", magento_document(created=LONG_AGO))["queued"] == []
    assert push("shipment", magento_document(created=5))["queued"] == ["shipped"]


def test_a_cancelled_order_cancels_its_waiting_email_though_no_quantity_says_so(push):
    push("order", magento_order())
    push("order", magento_order(updated=5, state="canceled"))
    assert the_email().error == reasons.ORDER_CLOSED["cancelled"]


def test_a_closed_order_counts_as_refunded_only_if_money_went_back(push):
    push("order", magento_order(1, state="closed", total_refunded=19.9))
    push("order", magento_order(2, state="closed", grand_total=0))
    assert [order.state for order in orders()] == ["refunded", "open"]
    assert the_email().order_id == orders()[1].id


def test_a_credit_memo_cancels_the_email_of_the_lines_it_refunds(push):
    push("order", magento_order(items=[magento_item(1), magento_item(2, "BRUSH")]))
    push("creditmemo", magento_document(1, lines=[2]))
    assert the_email().status == "pending"
    push("creditmemo", magento_document(2, lines=[1]))
    assert the_email().error == reasons.LINES_GONE


@pytest.mark.parametrize("entity", ["invoice", "creditmemo"])
def test_a_cancelled_document_is_ignored(push, entity):
    push("order", magento_order())
    assert push(entity, magento_document(state=3))["outcome"] == "ignored"
    assert (the_email().status, notifications()[-1].note) == ("pending", "It was cancelled in the shop")


def test_an_order_edited_twice_in_the_admin_does_not_mail_the_buyer_again(push, mail):
    push("order", magento_order(7))
    send()
    push("order", magento_order(9, created=20, relation_parent_id="8"))
    push("order", magento_order(8, created=10, updated=20, state="canceled", relation_parent_id="7"))
    send()
    assert len(mail.received) == 1
    assert not [email for email in emails() if email.status == "pending"]
