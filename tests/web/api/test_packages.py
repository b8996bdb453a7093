from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import select

from pm import clock
from pm.accounts.models import AuditEntry
from pm.catalogue.lookup import ProductRef, look_up
from pm.errors import UserError
from pm.extensions.database import db
from pm.intake.packages import actions
from pm.intake.packages.models import Heartbeat, Transfer
from pm.intake.source_health import source_problems
from pm.orders.models import Erasure, EventType, OrderEvent
from tests.support.builders import emails, make_block, make_rule, placed, report, secret_of, send, the_email
from tests.support.packages import Package
from tests.support.shops import (
    LONG_AGO,
    connect,
    deliver,
    magento_document,
    magento_order,
    make_rules,
    notifications,
    orders,
    woo_item,
    woo_order,
)

UPDATED = "order.updated"
EXTRAS = {
    "locale": "de_DE",
    "customer_group": "wholesale",
    "accepts_marketing": False,
    "tracking": [{"carrier": "DHL", "number": "T1"}],
    "lines": [{"id": 1, "parent_sku": "SOLV", "brand": "Acme", "categories": ["Paint > Thinners"]}],
}


@pytest.fixture
def woo(client):
    return Package(client)


def problems():
    db.session.commit()
    return " ".join(problem.message for problem in source_problems())


def facts():
    (order,) = orders()
    (line,) = order.lines
    return order.locale, order.customer_group, order.accepts_marketing, line.parent_sku, line.brand, line.categories


class TestAccess:
    def test_only_the_present_connection_code_works(self, client, woo):
        assert woo.beat().json["source"]["code"] == "woocommerce"
        actions.connection_code(woo.source, "http://localhost", renew=True)
        for secret in (woo.code["secret"], secret_of("woocommerce"), ""):
            reply = client.post("/api/v1/package/heartbeat", json={}, headers={"Authorization": f"Bearer {secret}"})
            assert (reply.status_code, "Copy it again" in reply.json["detail"]) == (401, True)

    def test_the_code_stays_the_same_until_it_is_replaced(self, client, woo):
        assert Package(client, source=woo.source).code == woo.code

    def test_shopify_has_no_package(self, app):
        with pytest.raises(UserError, match="Only Magento and WooCommerce"):
            actions.connection_code(connect("shopify"), "http://localhost")


class TestRows:
    def test_each_trigger_mails_once_although_webhooks_report_it_too(self, client):
        make_rules()
        package = Package(client, "magento")
        rows = [("order", magento_order()), ("invoice", magento_document()), ("shipment", magento_document())]
        deliver(client, "magento", *rows[0])
        assert package.send(*rows, *rows) == ["stored"] * 6
        deliver(client, "magento", *rows[2])
        assert sorted(email.rule_name for email in emails()) == ["invoiced", "placed", "shipped"]

    def test_an_old_order_that_is_saved_again_stays_history(self, woo):
        make_rules()
        assert woo.send((UPDATED, woo_order(created=LONG_AGO, updated=5))) == ["stored"]
        assert emails() == []

    def test_a_bad_row_is_kept_and_blocks_none_behind_it(self, woo):
        make_rule()
        rows = [(UPDATED, {"id": 6}), (UPDATED, None), ("coupon", {}), ("erasure", {"email": ""})]
        outcomes = woo.send(*rows, (UPDATED, woo_order()))
        assert outcomes == ["unreadable", "unreadable", "ignored", "ignored", "stored"]
        assert (len(emails()), notifications()[0].payload) == (1, b'{"id": 6}')
        assert "2 notifications could not be read" in problems()

    def test_the_extras_are_stored_and_outlast_a_later_webhook(self, client, woo):
        woo.send((UPDATED, woo_order(status="completed", product_messaging=EXTRAS)))
        expected = ("de_DE", "wholesale", False, "SOLV", "Acme", ["Paint > Thinners"])
        assert facts() == expected
        deliver(client, "woocommerce", UPDATED, woo_order(status="completed", updated=60))
        assert facts() == expected
        shipment = db.session.scalar(select(OrderEvent.details).filter_by(type=EventType.SHIPPED))
        assert [each["number"] for each in shipment["tracking"]] == ["T1"]

    def test_a_line_that_has_become_another_product_loses_the_old_ones_facts(self, client):
        package = Package(client, "magento")
        package.send(("order", order := magento_order(product_messaging=EXTRAS)))
        package.send(("order", magento_order(updated=9, items=[order["items"][0] | {"sku": "TAPE"}])))
        assert facts()[3:] == (None, None, [])

    def test_a_fact_that_only_the_package_knows_fires_its_rule_after_the_webhook(self, client, woo):
        make_rule(customer_groups=["wholesale"])
        deliver(client, "woocommerce", UPDATED, woo_order())
        assert emails() == []
        woo.send((UPDATED, woo_order(product_messaging=EXTRAS)))
        assert len(emails()) == 1

    @pytest.mark.parametrize(
        "extras", [[], "x", {"locale": [], "lines": 3, "tracking": {}}, {"lines": [7, {"id": 1, "attributes": 2}]}]
    )
    def test_malformed_extras_cost_nobody_their_email(self, woo, extras):
        make_rule()
        assert (woo.send((UPDATED, woo_order(product_messaging=extras))), len(emails())) == (["stored"], 1)

    def test_a_row_does_not_end_the_alarm_about_a_webhooks_secret(self, client, woo):
        deliver(client, "woocommerce", UPDATED, woo_order(), secret="wrong")
        woo.send((UPDATED, woo_order()))
        assert "wrong signature" in problems()


class TestErasure:
    def test_a_buyer_of_this_shop_alone_is_erased_whole(self, woo):
        make_rule()
        woo.send((UPDATED, woo_order(7)), (UPDATED, woo_order(8, email="bob@example.com")))
        assert woo.send(("erasure", {"email": "Ann@Example.com"})) == ["erased"]
        assert [order.email for order in orders()] == ["", "bob@example.com"]
        assert [email.status for email in emails()] == ["cancelled", "pending"]
        assert db.session.scalar(select(Erasure))
        assert db.session.scalar(select(AuditEntry.actor).filter_by(action="erased")) == "package of woocommerce"

    def test_a_shop_cannot_erase_the_orders_of_another(self, woo):
        report(placed())
        woo.send((UPDATED, woo_order()), ("erasure", {"email": "ann@example.com"}))
        assert [order.email for order in orders()] == ["", "ann@example.com"]

    def test_one_order_stays_erased_when_it_is_reported_again(self, woo):
        woo.send((UPDATED, woo_order(7)), (UPDATED, woo_order(8)), ("erasure", {"order_id": 7}))
        woo.send((UPDATED, woo_order(7, updated=9)))
        assert [order.email for order in orders()] == ["", "ann@example.com"]


class TestHeartbeat:
    def test_an_hour_of_silence_raises_an_alarm_until_the_package_is_back_or_disconnected(self, woo):
        woo.beat()
        assert problems() == ""
        with time_machine.travel(clock.now() + timedelta(hours=2)) as traveller:
            assert "silent for 2 hours" in problems()
            woo.beat()
            assert problems() == ""
            traveller.shift(timedelta(hours=2))
            actions.disconnect(woo.source)
            assert problems() == ""

    @pytest.mark.parametrize(
        ("state", "alarm"),
        [
            ({"backlog": 9, "failing": 2}, "cannot send 2 changes"),
            ({"backlog": 9, "oldest_age": 7200, "error": "HTTP 403"}, "cannot send 9 changes"),
            ({"backlog": 9, "oldest_age": 7200}, None),
            ({"backlog": "many", "failing": -1, "version": []}, None),
        ],
    )
    def test_rows_that_are_stuck_in_the_shop_raise_an_alarm(self, woo, state, alarm):
        assert woo.beat(**state).status_code == 200
        assert alarm in problems() if alarm else problems() == ""

    def test_a_replaced_code_raises_an_alarm_until_the_shop_has_it(self, client, woo):
        woo.beat()
        actions.connection_code(woo.source, "http://localhost", renew=True)
        assert "old connection code" in problems()
        Package(client, source=woo.source).beat()
        assert problems() == ""

    def test_it_gives_the_admins_address_and_keeps_no_buyers(self, woo):
        woo.beat(admin_url="https://shop.example/wp-admin", error="No row for ann@example.com here")
        woo.beat(admin_url="https://other.example", error="No row for ann@example.com here")
        db.session.commit()
        assert woo.source.admin_url == "https://shop.example/wp-admin"
        assert db.session.scalar(select(Heartbeat.error)) == "No row for ••• here"


class TestBatches:
    def test_past_orders_resume_at_the_cursor_count_once_and_send_nothing(self, woo):
        make_rules()
        actions.request_batches(woo.source, "orders")
        (request,) = woo.beat().json["requests"]
        first = {"request": request["id"], "after": 0, "last": 8, "items": [woo_order(7), woo_order(8)], "skipped": 1}
        woo.post("batches", **first)
        actions.request_batches(woo.source, "orders")
        assert woo.post("batches", **first).json["requests"] == woo.beat().json["requests"] == [request | {"after": 8}]
        last = woo.post("batches", request=request["id"], after=8, last=10, done=True, items=[{"id": 9}, woo_order(10)])
        assert last.json["requests"] == []
        transfer = db.session.scalar(select(Transfer))
        assert (transfer.loaded, transfer.skipped, len(orders()), emails()) == (3, 1, 3, [])
        assert [each.outcome for each in notifications()] == ["unreadable"]

    def test_a_batch_of_a_stopped_request_is_not_loaded(self, woo):
        actions.request_batches(woo.source, "orders")
        (request,) = woo.beat().json["requests"]
        actions.stop_batches(woo.source, "orders")
        actions.request_batches(woo.source, "orders")
        woo.post("batches", request=request["id"], after=0, last=7, items=[woo_order()])
        assert orders() == []

    def test_a_batch_that_would_never_end_is_refused(self, woo):
        assert woo.post("batches", request="x", after=5, last=5).status_code == 422

    def test_products_fill_the_catalogue(self, woo):
        actions.request_batches(woo.source, "products")
        (request,) = woo.beat().json["requests"]
        items = ["odd", {"product_id": 12, "sku": "TEE", "brand": "Acme", "tags": "odd"}]
        woo.post("batches", request=request["id"], after=0, last=12, done=True, items=items)
        ref = ProductRef(woo.source.id, "TEE")
        assert look_up([ref])[ref].brand == "Acme"


class TestOrderPage:
    def test_it_lists_the_emails_in_the_admins_language(self, woo, mail):
        make_rule(name="Safety sheet")
        woo.send((UPDATED, woo_order()))
        send()
        (email,) = woo.emails_of(7, **{"Accept-Language": "de"})["emails"]
        assert (email["rule"], email["status"], email["status_label"]) == ("Safety sheet", "sent", "Gesendet")
        assert email["url"] == f"http://localhost/log/{the_email().id}"

    def test_it_says_why_an_email_did_not_go(self, woo):
        make_rule()
        woo.send((UPDATED, woo_order()), (UPDATED, woo_order(status="cancelled", paid=1, updated=9)))
        (email,) = woo.emails_of(7)["emails"]
        assert (email["status"], "cancelled" in email["reason"]) == ("cancelled", True)

    def test_another_sources_order_is_unknown(self, woo):
        report(placed("7"))
        assert woo.emails_of(7) == {"url": None, "emails": []}


class TestSuccessPage:
    @pytest.fixture(autouse=True)
    def _rule(self, app):
        make_rule(shows_block=True, block_id=make_block().id, customer_groups=["wholesale"])

    def test_the_block_shows_before_the_order_has_arrived_and_goes_by_the_extras(self, woo):
        reply = woo.success_page(woo_order(product_messaging=EXTRAS))
        assert (reply.status_code, reply.json["html"]) == (200, "<p>Register your Product SOLV-5.</p>")
        assert (woo.success_page(woo_order()).json["html"], orders()) == ("", [])

    @pytest.mark.parametrize("status", ["failed", "cancelled", "refunded", "checkout-draft"])
    def test_an_order_that_was_not_bought_shows_nothing(self, woo, status):
        payload = woo_order(status=status, line_items=[woo_item()], product_messaging=EXTRAS)
        assert woo.success_page(payload).json["blocks"] == []
