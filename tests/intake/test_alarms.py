from datetime import timedelta

import pytest
import time_machine
from werkzeug import Response

from pm import clock
from pm.extensions.database import db
from pm.health.checks import findings
from pm.intake.actions import start_polling
from pm.intake.notifications import wrong_secrets
from pm.intake.source_health import source_problems
from pm.retention.pruning import prune
from pm.stores.actions import retire_previous_secret, rotate_secret
from tests.support.admin import counting_queries
from tests.support.builders import make_source, placed, secret_of
from tests.support.shop_apis import WOO_KEY, Magento, WooCommerce, poll
from tests.support.shops import connect, deliver, magento_order, notifications, shopify_order, woo_order

ORDERS = {
    "magento": ("order", magento_order),
    "shopify": ("orders/create", shopify_order),
    "woocommerce": ("order.updated", woo_order),
}


def alarms():
    db.session.commit()
    return " ".join(problem.message for problem in source_problems())


def report(client, kind, secret=None, **values):
    topic, order = ORDERS[kind]
    return deliver(client, kind, topic, order(**values), secret)


@pytest.mark.parametrize("kind", ORDERS)
def test_wrong_signatures_are_counted_until_a_right_one_comes(client, kind):
    connect(kind)
    report(client, kind)
    for _ in range(3):
        report(client, kind, "wrong")
    client.post(f"/hooks/{kind}", data="webhook_id=1")  # unsigned, so it neither counts nor proves anything
    assert "3 notifications with a wrong signature" in alarms()
    assert any("wrong signature" in each.advice and "secret" in each.advice for each in findings())
    report(client, kind)
    assert alarms() == ""
    report(client, kind, "wrong")
    assert "1 notification with" in alarms()


@pytest.mark.one_database
def test_a_flood_of_wrong_signatures_writes_nothing_more(client, monkeypatch):
    monkeypatch.setattr(wrong_secrets, "MOST_COUNTED", 2)
    connect("shopify")
    for _ in range(2):
        report(client, "shopify", "wrong")
    with counting_queries() as statements:
        report(client, "shopify", "wrong")
    assert statements
    assert not [each for each in statements if "INSERT" in each or "UPDATE" in each]


@pytest.mark.one_database
def test_a_knock_is_forgotten_after_a_day_only_if_the_source_has_worked(client):
    for kind in ("shopify", "woocommerce"):
        connect(kind)
    report(client, "shopify")
    for kind in ("shopify", "woocommerce"):
        report(client, kind, "wrong")
    with time_machine.travel(clock.now() + timedelta(hours=25)):
        assert [problem.source.code for problem in source_problems()] == ["woocommerce"]


def test_a_wrong_api_secret_counts_where_its_source_can_be_told(client):
    def post(secret):
        client.post("/api/v1/events", json=placed(), headers={"Authorization": f"Bearer {secret}"})
        return alarms()

    source, old = make_source(), secret_of()
    assert "1 request with a wrong secret" in post("mistyped")
    assert post(old) == ""
    make_source("second")
    assert post("mistyped") == ""
    rotate_secret(source := db.session.merge(source))
    retire_previous_secret(source)
    assert "1 request with a wrong secret" in post(old)


@pytest.mark.parametrize("kind", ORDERS)
def test_an_unreadable_order_stops_warning_once_the_shop_has_corrected_it(client, admin, kind):
    source = connect(kind)
    report(client, kind, created_at="soon", date_created_gmt="soon")
    report(client, kind, id=8)
    assert "could not be read" in alarms()
    report(client, kind, updated=5)
    assert alarms() == ""
    assert "Corrected since" in admin.get(f"/sources/{source.id}").words
    with time_machine.travel(clock.now() + timedelta(days=31)):
        list(prune())
    assert notifications() == []


@pytest.mark.one_database
def test_a_later_order_does_not_make_up_for_an_unreadable_shipment_or_payment(client):
    connect("shopify")
    deliver(client, "shopify", "fulfillments/create", {"order_id": 7})
    deliver(client, "shopify", "orders/paid", {"id": 7})
    report(client, "shopify")
    assert "2 notifications could not be read" in alarms()


def test_a_disabled_webhook_is_named_until_it_is_active_again(app):
    with WooCommerce() as shop:
        shop.connect()
        ours = {"topic": "order.updated", "status": "disabled", "delivery_url": "https://a.example/hooks/woocommerce"}
        shop.webhooks = [ours, ours | {"topic": "order.created", "delivery_url": "https://b.example/other"}]
        poll()
        assert "switched off the webhook for order.updated," in alarms()
        ours["status"] = "active"
        poll()
        assert alarms() == ""


@pytest.mark.one_database
def test_a_failed_test_names_the_missing_resource_and_no_page_says_that_it_works(admin):
    refusal = (
        '{"message": "The consumer isn\'t authorized to access %resources.",'
        ' "parameters": {"resources": "Magento_Catalog::products"}}'
    )
    with Magento() as shop:
        path = f"/sources/{shop.connect().id}"
        poll()
        shop.before = lambda request: Response(refusal, 401) if "products" in request.path else None
        admin.submit(f"{path}/polling", api_url=shop.url, access_token="at")
        words = admin.get(path).words
        assert ("access Magento_Catalog::products" in words, "Working" in words) == (True, False)
        assert "Failing" in admin.get("/sources").words
        shop.before = lambda request: None
        poll()
        assert alarms() == ""


@pytest.mark.one_database
def test_a_refusal_over_plain_http_says_so_and_quotes_no_key(app):
    with WooCommerce() as shop:
        shop.before = lambda request: Response(f'{{"message": "Unknown key ck_{"a1" * 20}"}}', 401)
        problem = start_polling(shop.connect(), shop.url, WOO_KEY)
    assert ("plain HTTP" in problem, "Unknown key" in problem, "a1a1" in problem) == (True, True, False)
