from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from pm.extensions.database import db
from pm.intake.source_health import last_event_times, source_problems
from tests.support.builders import make_source, make_store, placed, report, secret_of
from tests.support.shops import connect, deliver, magento_order, shopify_order

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def kinds():
    return [problem.kind for problem in source_problems()]


def trade(days):
    """Five orders at noon on each of these days."""
    make_source(connected_at=MONDAY)
    for day in days:
        with time_machine.travel(MONDAY + timedelta(days=day, hours=12), tick=False):
            report(*(placed(f"{day}-{number}") for number in range(5)))


def kinds_on(day, hour):
    with time_machine.travel(MONDAY + timedelta(days=day, hours=hour)):
        return kinds()


def test_a_source_is_quiet_when_it_misses_its_usual_orders_and_not_over_a_weekend(app):
    trade([0, 1, 2, 3, 4, 7, 8, 9, 10, 11])
    assert [kinds_on(13, 23), kinds_on(14, 11), kinds_on(14, 13), kinds_on(40, 0)] == [[], [], ["quiet"], ["quiet"]]


@pytest.mark.one_database
def test_a_new_source_is_compared_with_the_day_before(app):
    trade([0, 1])
    assert [kinds_on(2, 11), kinds_on(2, 13)] == [[], ["quiet"]]


def test_each_source_has_its_last_notification_or_none(app):
    trade([0])
    make_source("new")
    last = {source.code: moment for source, moment in last_event_times().items()}
    assert last == {"shop": MONDAY + timedelta(hours=12), "new": None}


def test_an_api_source_is_failing_from_a_refused_request_until_its_next_event(client):
    make_source()
    headers = {"Authorization": f"Bearer {secret_of()}"}
    assert client.post("/api/v1/events", json={"type": "order.placed"}, headers=headers).status_code == 422
    assert kinds() == ["failing"]
    client.post("/api/v1/events", json=placed(), headers=headers)
    assert kinds() == []


@pytest.mark.one_database
def test_a_source_with_an_unreadable_notification_is_failing(client):
    connect("magento")
    deliver(client, "magento", "order", {})
    assert [problem.message for problem in source_problems()] == [
        "1 notification could not be read, so its emails were not sent. "
        "Correct the order in the shop, or replay or discard the notification."
    ]


def test_an_unmapped_store_warns_once_there_is_another_to_choose(client):
    source = connect("magento")
    deliver(client, "magento", "order", magento_order(store_id=2))
    assert kinds() == []
    store = make_store("de")
    assert "store 2 is not mapped" in source_problems()[0].message
    source.store_map = {"2": store.id}
    db.session.commit()
    assert kinds() == []


@pytest.mark.one_database
def test_shopify_needs_no_mapping_until_a_second_shop_delivers(client):
    connect("shopify")
    make_store("de")
    deliver(client, "shopify", "orders/create", shopify_order(1))
    assert kinds() == []
    deliver(client, "shopify", "orders/create", shopify_order(2), headers={"X-Shopify-Shop-Domain": "b.example"})
    assert kinds() == ["unmapped"]
