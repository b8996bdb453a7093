import json

import pytest
from sqlalchemy import update

from pm.extensions.database import db
from pm.intake.notifications.models import Notification
from pm.intake.notifications.unreadable import erase_payloads, payloads_mentioning
from pm.orders.models import Erasure
from pm.retention.pruning import prune
from pm.stores.lookup import buyer_key
from tests.support.builders import ago, saved
from tests.support.shops import connect, deliver, magento_document, magento_order, notifications


@pytest.fixture
def push(client):
    connect("magento")
    return lambda payload, entity="order": deliver(client, "magento", entity, payload)


def unreadable(id=7, email="ann@example.com"):
    return magento_order(id, email=email, created_at="yesterday")


@pytest.mark.parametrize("body", [b"", b"\xff\0{", b"[1]", b"[" * 100 + b"]" * 100, json.dumps(unreadable()).encode()])
@pytest.mark.one_database
def test_a_signed_payload_that_cannot_be_read_is_kept_and_answered_with_success(push, body):
    reply = push(body)
    assert (reply.status_code, reply.json["outcome"], notifications()[0].payload) == (200, "unreadable", body)


def test_the_note_names_the_field_and_no_value_and_a_readable_payload_is_not_kept(push):
    push(unreadable())
    push(magento_order())
    first, second = notifications()
    assert ("created_at" in first.note, "yesterday" in first.note, first.external_id) == (True, False, "7")
    assert second.payload is None


def test_a_buyers_payloads_are_found_by_address_in_any_spelling_and_by_order_and_erased(push):
    push(magento_order(1, email="jörg@example.com"))
    push(magento_document(order=1, created_at=""), "shipment")
    push(unreadable(2, "JÖRG@Example.com"))
    push('{"broken": "\\0", "note": "https://a.example/?to=jörg@example.com.'.encode() + b"\0")
    push(unreadable(3, "hansjörg@example.com"))
    found = payloads_mentioning("Jörg@example.com")
    assert [each["topic"] for each in json.loads(json.dumps(found))] == ["shipment", "order", "order"]
    assert erase_payloads("jörg@example.com") == 3
    assert [each.external_id for each in notifications() if each.payload] == ["3"]


@pytest.mark.one_database
def test_no_payload_is_kept_of_an_erased_buyer_or_of_their_orders(push):
    saved(Erasure(buyer_key=buyer_key("ann@example.com")))
    push(magento_order(1))
    push(unreadable(2))
    push(magento_document(order=1, created_at=""), "shipment")
    assert [(each.outcome, each.payload) for each in notifications()[1:]] == [("unreadable", None)] * 2


def test_pruning_deletes_notifications_after_30_days_unless_they_wait_for_a_replay(push):
    for id, payload, days in ((1, magento_order, 31), (2, magento_order, 29), (3, unreadable, 400)):
        push(payload(id))
        db.session.execute(update(Notification).filter_by(external_id=str(id)).values(received_at=ago(days=days)))
    list(prune())
    assert [(each.external_id, bool(each.payload)) for each in notifications()] == [("2", False), ("3", True)]
