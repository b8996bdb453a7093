"""Polling against each platform's API."""

from datetime import timedelta

import pytest
import time_machine
from werkzeug import Response

from pm import clock
from pm.intake.polling import schedule
from tests.support.builders import emails, make_rule, send
from tests.support.shop_apis import Magento, WooCommerce, poll, the_poll
from tests.support.shops import (
    CONNECTED,
    LONG_AGO,
    deliver,
    magento_document,
    magento_item,
    magento_order,
    make_rules,
    notifications,
    orders,
    woo_order,
)

one_database = pytest.mark.one_database


def now(minutes_ago=0):
    return int((clock.now() - CONNECTED).total_seconds()) - minutes_ago * 60


@pytest.fixture
def magento(app):
    with Magento() as api:
        yield api


@pytest.fixture
def woo(app):
    with WooCommerce() as api:
        yield api


@pytest.fixture(params=[(Magento, magento_order), (WooCommerce, woo_order)], ids=["magento", "woocommerce"])
def shop(request, app):
    """Either platform, connected. `shop.order` builds an order in its shape."""
    api_class, order = request.param
    make_rule()
    with api_class() as api:
        api.order, api.source = order, api.connect()
        yield api


def stored_ids():
    return sorted(int(order.external_id) for order in orders())


def test_a_poll_takes_every_page_though_all_orders_changed_in_one_second(shop):
    shop.orders += [shop.order(id) for id in range(1, 101)]
    poll()
    assert (stored_ids(), len(emails())) == (list(range(1, 101)), 100)


@one_database
def test_the_first_poll_leaves_old_orders_alone_and_an_update_of_one_mails_nobody(shop):
    shop.orders += [shop.order(1, created=LONG_AGO), shop.order(2, created=LONG_AGO, updated=5), shop.order(3)]
    poll()
    assert (stored_ids(), [email.order_id for email in emails()]) == ([2, 3], [orders()[1].id])


@one_database
def test_orders_that_change_or_vanish_between_two_pages_hide_no_other(shop):
    shop.orders += [shop.order(id) for id in range(1, 131)]
    poll(steps=2)
    shop.orders[:] = [shop.order(1, updated=now(), email="new@example.com"), *shop.orders[40:]]
    poll()
    poll()
    assert (stored_ids(), orders()[0].email) == (list(range(1, 131)), "new@example.com")


@one_database
def test_the_overlap_finds_a_late_commit_and_a_second_change_within_one_second_and_notes_no_repeat(shop):
    second = now()
    shop.orders += [shop.order(2, created=second), shop.order(3, created=second)]
    poll()
    shop.orders[1:] = [shop.order(3, created=second, email="new@example.com"), shop.order(1, created=now(5))]
    poll()
    assert [each.external_id for each in notifications()] == ["2", "3", "1", "3"]
    assert [email.recipient for email in emails()] == ["ann@example.com", "new@example.com", "ann@example.com"]


@one_database
def test_the_cursor_moves_on_and_the_next_round_waits_a_minute(shop):
    shop.orders.append(shop.order(1))
    poll()
    assert timedelta(seconds=50) < the_poll().due_at - clock.now() <= timedelta(minutes=1)
    shop.orders[0] = shop.order(1, email="unseen@example.com")
    poll()
    assert len(notifications()) == 1


@one_database
def test_a_shop_whose_clock_is_behind_loses_no_order(shop):
    shop.now = lambda: clock.now() - timedelta(minutes=30)
    poll()
    shop.orders.append(shop.order(1, created=now(30)))
    poll()
    assert stored_ids() == [1]


@one_database
def test_an_unreadable_order_is_kept_and_the_poll_goes_on(shop):
    shop.orders += [shop.order(1), shop.order(2, items=7, line_items=7), shop.order(3)]
    poll()
    assert (stored_ids(), the_poll().error) == ([1, 3], None)
    assert [(each.external_id, bool(each.payload)) for each in notifications() if each.outcome == "unreadable"] == [
        ("2", True)
    ]


def test_an_order_that_breaks_the_shops_reply_is_given_up_after_three_tries_and_can_be_replayed(shop, admin):
    source_id = shop.source.id
    shop.orders += [shop.order(id, created=now()) for id in range(1, 8)]
    shop.broken.add(4)
    poll()
    assert (stored_ids(), the_poll().failures) == ([1, 2, 3], 1)
    for _ in range(3):
        poll()
    (given_up,) = [each.id for each in notifications() if each.outcome == "unreadable"]
    assert (stored_ids(), the_poll().failures) == ([1, 2, 3, 5, 6, 7], 0)

    replay = f"/sources/{source_id}/deliveries/replay"
    assert "HTTP 500" in admin.submit(replay, ids=given_up, back=f"/sources/{source_id}").words
    shop.broken.clear()
    assert "could now be read: 1 of 1" in admin.submit(replay, ids=given_up).words
    assert len(emails()) == 7


def test_history_loads_every_past_order_once_sends_nothing_and_overwrites_nothing(shop):
    shop.orders += [shop.order(id, created=LONG_AGO) for id in range(1, 61)]
    shop.orders.append(shop.order(61))
    schedule.start_history(shop.source)
    poll()
    shop.orders[-1] = shop.order(61, email="other@example.com")
    poll("history")
    assert (the_poll("history").loaded, the_poll("history").due_at, len(emails())) == (60, None, 1)
    assert ([order.loaded for order in orders()], orders()[-1].email) == ([True] * 60 + [False], "ann@example.com")

    schedule.start_history(orders()[0].source)
    poll("history")
    assert (the_poll("history").loaded, len(orders())) == (0, 61)


@one_database
def test_history_leaves_out_unpaid_orders_and_knows_closed_ones(woo):
    statuses = ["pending", "cancelled", "refunded", "completed"]
    woo.orders += [woo_order(id, status, LONG_AGO) for id, status in enumerate(statuses, start=1)]
    schedule.start_history(woo.connect())
    poll("history")
    assert [(order.external_id, order.state) for order in orders()] == [("3", "refunded"), ("4", "open")]


@one_database
def test_woocommerce_catches_up_on_a_missed_webhook_and_repeats_none(woo, client, mail):
    make_rule()
    woo.connect()
    woo.orders += [woo_order(1), woo_order(2, email="missed@example.com")]
    deliver(client, "woocommerce", "order.created", woo.orders[0])
    poll()
    send()
    assert sorted(mail.recipients) == ["ann@example.com", "missed@example.com"]


@one_database
def test_magento_is_polled_for_all_four_entities_with_a_bearer_token_and_small_pages(magento):
    make_rules()
    magento.connect({"access_token": "at"})
    magento.largest_page = 2
    magento.orders += [magento_order(id) for id in range(1, 6)]
    magento.invoices.append(magento_document(order=1))
    magento.shipments.append(magento_document(order=2))
    magento.creditmemos.append(magento_document(order=3))
    poll()
    assert [email.rule_name for email in emails()] == ["placed"] * 5 + ["invoiced", "shipped"]
    assert [email.status for email in emails()].count("cancelled") == 1


def test_a_parent_sku_is_looked_up_once_a_day_and_matches(magento):
    make_rule(skus="HOODIE", match_children=True)
    magento.connect()
    magento.products.append({"entity_id": 196, "id": 196, "sku": "HOODIE"})
    items = [
        magento_item(1, "H-XS", product_type="configurable", product_id=196),
        magento_item(2, "H-XS", product_id=181, parent_item_id=1),
        magento_item(3, "GONE-A-B", product_type="bundle", product_id=5),
    ]

    def look_ups_after_order(id):
        magento.orders.append(magento_order(id, now(), items=items))
        poll()
        return sum(request.path.endswith("/products") for request in magento.requests)

    assert [look_ups_after_order(1), look_ups_after_order(2)] == [1, 1]
    with time_machine.travel(clock.now() + timedelta(hours=25)):
        assert look_ups_after_order(3) == 2
    assert len(emails()) == 3


@one_database
def test_a_product_that_the_shop_fails_on_holds_up_only_its_own_order(magento):
    magento.connect()
    magento.products.append({"entity_id": 196, "id": 196, "sku": "HOODIE"})
    magento.broken.add(196)
    hoodie = magento_item(product_type="configurable", product_id=196)
    magento.orders += [magento_order(1, items=[hoodie]), magento_order(2)]
    for _ in range(3):
        poll()
    assert (stored_ids(), [each.unfetched_id for each in notifications()]) == ([2], [1, None])


@one_database
def test_a_cache_that_repeats_one_page_ends_the_paging_with_a_reason(magento):
    magento.connect()
    page = '{"items": [{"entity_id": 1}], "total_count": 9}'
    magento.before = lambda request: Response(page)
    poll()
    assert "same page again and again" in the_poll().error
