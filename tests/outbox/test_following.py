from datetime import timedelta

import pytest
import time_machine

from pm import clock
from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.by_hand.changes import cancel_by_admin, resend
from pm.outbox.models import Email
from tests.support import shops
from tests.support.builders import (
    change_emails,
    emails,
    event,
    line,
    make_document,
    make_rule,
    order,
    placed,
    report,
    send,
    shipped,
    the_email,
)
from tests.support.mailings import pdf
from tests.support.shop_apis import Magento, poll

pytestmark = pytest.mark.usefixtures("app")


def edit(*skus, **values):
    return report(event("order.updated", order("1", *skus, **values)))[0].queued


def test_an_added_line_meets_todays_rules_and_old_lines_fire_no_newer_rule():
    report(placed("1", "BRUSH-1"), event("invoice.created", "1"), event("shipment.created", "1", shipment={"id": "S1"}))
    shops.make_rules()
    make_rule("brushes", "BRUSH-*")
    assert sorted(edit("BRUSH-1", "SOLV-5")) == ["invoiced", "placed"]
    assert report(shipped("1", "2", id="S2"))[0].queued == ["shipped"]


def test_a_parent_sku_that_is_learned_late_counts_only_soon_after_the_trigger():
    make_rule(skus="PAINT", match_children=True)
    report(placed("1", "PNT-RED"), placed("2", "PNT-RED"))
    lines = [line("PNT-RED", parent_sku="PAINT")]
    assert edit(lines=lines) == ["solvents"]
    with time_machine.travel(clock.now() + timedelta(days=2)):
        assert report(event("order.updated", order("2", lines=lines)))[0].queued == []


def test_an_edit_of_the_rule_takes_no_line_out_of_a_waiting_email():
    rule = make_rule()
    report(placed("1"))
    rule.skus = "SAW-*"
    db.session.commit()
    edit("SOLV-5", "NAIL")
    assert (the_email().status, [item["sku"] for item in the_email().items]) == ("pending", ["SOLV-5"])


def test_a_mere_repeat_brings_no_cancelled_email_back():
    make_rule()
    report(placed("1"))
    change_emails(status="cancelled", error=reasons.LINES_GONE, finished_at=clock.now())
    report(placed("1"))
    edit("SOLV-5")
    assert the_email().status == "cancelled"


def test_an_email_that_an_admin_cancelled_stays_cancelled():
    make_rule()
    report(placed("1"))
    cancel_by_admin(Email.id == the_email().id, "Ann")
    edit("SOLV-10")
    assert the_email().status == "cancelled"


def test_a_resent_email_that_lost_its_lines_does_not_come_back_to_a_buyer_who_has_it(mail):
    make_rule()
    report(placed("1"))
    send()
    resend(Email.id == the_email().id)
    edit("SOCK")
    edit("SOLV-10")
    send()
    assert (the_email().error, len(mail.received)) == (reasons.LINES_GONE, 1)


def test_a_late_repeat_without_a_time_does_not_undo_a_corrected_tracking_number(mail):
    shops.make_rules()
    report(placed("1"), *(shipped("1", "1", tracking=[{"number": number}]) for number in ("OLD", "NEW", "OLD")))
    report(shipped("1", "1"))
    send()
    assert "NEW" in next(message.text for message in mail.received if message.subject == "shipped")


def test_a_document_that_an_added_line_needs_is_shown_as_lacking_until_it_is_resent(admin, mail):
    make_rule(document_kinds=["safety"])
    make_document("five", "SOLV-5*", files={"": pdf("five")})
    make_document("ten", "SOLV-10", files={"": pdf("ten")})
    report(placed("1"))
    send()
    pages = ("/", f"/orders/{the_email().order_id}")
    edit("SOLV-5", "SOLV-5XL")
    assert not any("lacks a document" in admin.get(page).text for page in pages)
    edit("SOLV-5", "SOLV-5XL", "SOLV-10")
    send()
    assert (the_email().lacks_documents_for, len(mail.received)) == ("SOLV-10", 1)
    assert ["lacks a document" in admin.get(page).text for page in pages] == [True, True]
    resend(Email.id == the_email().id)
    db.session.commit()
    send()
    assert sorted(mail.received[-1].attachments) == ["five.pdf", "ten.pdf"]
    assert not any("lacks a document" in admin.get(page).text for page in pages)


def test_a_pending_fulfilment_is_not_shipped_yet_and_a_cancelled_one_stops_its_email(client):
    make_rule(trigger="shipment.created")
    shops.connect("shopify")
    shops.deliver(client, "shopify", "orders/create", shops.shopify_order())
    for status, errors in (("pending", []), ("success", [None]), ("error", [reasons.SHIPMENT_CANCELLED])):
        shops.deliver(client, "shopify", "fulfillments/update", shops.shopify_fulfilment(status=status))
        assert [email.error for email in emails()] == errors


def test_a_poll_finds_the_tracking_that_magento_adds_without_touching_the_shipment(mail):
    shops.make_rules()
    with Magento() as api:
        api.connect()
        api.orders.append(shops.magento_order())
        api.shipments.append(shops.magento_document())
        poll()
        api.shipments[0]["tracks"] = [{"track_number": "LATE"}]
        poll()
    send()
    assert "LATE" in next(message.text for message in mail.received if message.subject == "shipped")


def test_a_product_that_an_edit_only_moves_to_another_line_fires_no_newer_rule(app):
    report(placed("1", "SOCK", "SOLV-5"))
    make_rule()
    edit("SOLV-5")
    assert emails() == []
    edit("SOLV-5", "SOLV-5")
    assert len(emails()) == 1
