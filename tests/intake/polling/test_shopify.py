from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import select
from werkzeug import Response

from pm import clock
from pm.catalogue.lookup import ProductRef, look_up
from pm.extensions.database import db
from pm.intake import actions, reasons
from pm.intake.polling.shopify import graphql
from pm.intake.source_health import source_problems
from pm.orders.models import EventType, OrderEvent
from pm.stores.models import OAuthToken
from tests.support.builders import emails, make_rule
from tests.support.shop_apis import poll, the_poll
from tests.support.shopify_api import (
    APP,
    PERMANENT,
    Shopify,
    fulfilment_node,
    graphql_error,
    line_node,
    moment,
    money,
    order_node,
)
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
)

on_sqlite = pytest.mark.one_database


@pytest.fixture
def shop(app):
    with Shopify() as shop:
        yield shop


@pytest.fixture
def source(shop):
    return shop.connect()


def mailed():
    return sorted((email.rule_name, email.status) for email in emails())


def test_what_was_missed_is_mailed_once_whether_or_not_its_webhooks_come_after_all(shop, source, client):
    make_rules()
    shop.orders = [order_node(paid=5, updated=10, fulfillments=[fulfilment_node()])]
    poll()
    expected = [("invoiced", "pending"), ("placed", "pending"), ("shipped", "pending")]
    assert mailed() == expected
    deliver(client, "shopify", "orders/paid", shopify_order(updated=5))
    deliver(client, "shopify", "fulfillments/create", shopify_fulfilment())
    poll()
    assert (mailed(), len(orders()), len(notifications())) == (expected, 1, 3)
    assert len(db.session.scalars(select(OrderEvent).filter_by(type=EventType.SHIPPED)).all()) == 1


@on_sqlite
class TestReading:
    def test_an_order_has_the_facts_of_its_webhook(self, shop, source):
        line = line_node(vendor="Acme", originalUnitPriceSet=money("108.00", "99.00"))
        line["customAttributes"] = [{"key": "Engraving", "value": "Hi"}]
        total = money("108.00", "99.00")
        shop.orders = [order_node(2**60 + 1, currencyCode="USD", totalPriceSet=total, lineItems=[line])]
        poll()
        (order,) = orders()
        assert (order.external_id, order.first_name, order.country) == (str(2**60 + 1), "Ann", "DE")
        assert (order.currency, order.total) == ("EUR", "99.00")
        facts = [(each.id, each.price, each.product_id, each.brand, each.attributes) for each in order.lines]
        assert facts == [("1", "99.00", "5", "Acme", {"Engraving": "Hi"})]

    def test_an_old_payment_and_shipment_trigger_nothing_when_their_order_changes(self, shop, source):
        make_rules()
        old = fulfilment_node(created=LONG_AGO)
        shop.orders = [order_node(created=LONG_AGO, paid=LONG_AGO, updated=10, fulfillments=[old])]
        poll()
        assert (len(orders()), emails()) == (1, [])

    @pytest.mark.parametrize(
        "change",
        [
            {"cancelledAt": moment(20)},
            {"totalRefundedSet": money()},
            {"lineItems": [line_node(currentQuantity=0)]},
            {"fulfillments": [fulfilment_node(status="CANCELLED")]},
        ],
    )
    def test_a_missed_cancellation_or_refund_stops_the_email(self, shop, source, change):
        make_rule(trigger="shipment.created")
        shop.orders = [order_node(updated=10, fulfillments=[fulfilment_node()])]
        poll()
        shop.orders[0] |= {"updatedAt": f"{clock.now():%Y-%m-%dT%H:%M:%SZ}"} | change
        poll()
        assert mailed() == [("solvents", "cancelled")]

    def test_a_bundles_sku_matches_and_outlasts_a_webhook_that_lacks_it(self, shop, source, client):
        make_rule(skus="KIT", match_children=True)
        part = {"line_items": [shopify_item(sales_line_item_group_id=3)]}
        deliver(client, "shopify", "orders/create", shopify_order(**part))
        shop.orders = [order_node(lineItems=[line_node(lineItemGroup={"id": "gid://3", "variantSku": "KIT"})])]
        poll()
        deliver(client, "shopify", "orders/updated", shopify_order(updated=9, **part))
        assert mailed() == [("solvents", "pending")]

    def test_a_redacted_buyer_and_an_old_consent_overwrite_nothing(self, shop, source, client):
        deliver(client, "shopify", "orders/create", shopify_order(buyer_accepts_marketing=False))
        shop.orders = [order_node(updated=9, email=None, customerAcceptsMarketing=True)]
        shop.denied = {"billingAddress", "product"}
        poll()
        (order,) = orders()
        assert (order.email, order.last_name, order.accepts_marketing) == ("ann@example.com", "Lee", False)
        assert [each.outcome for each in notifications()] == ["stored", "stored"]

    def test_long_lists_of_lines_and_fulfilments_are_read_to_their_ends(self, shop, source):
        make_rule(skus="LAST", trigger="shipment.created")
        lines = [*(line_node(id, "TAPE") for id in range(1, 140)), line_node(140, "LAST")]
        fulfilments = [*(fulfilment_node(id, [id]) for id in range(1, 7)), fulfilment_node(7, range(7, 141))]
        shop.orders = [order_node(lineItems=lines, fulfillments=fulfilments)]
        poll()
        assert (len(orders()[0].lines), mailed()) == (140, [("solvents", "pending")])


@on_sqlite
class TestPaging:
    def test_no_order_is_missed_past_shopifys_deepest_page_or_when_one_changes_meanwhile(
        self, shop, source, monkeypatch
    ):
        monkeypatch.setattr(graphql, "START_ANEW_AFTER", 50)
        shop.orders, shop.deepest_page = [order_node(id, id // 3) for id in range(1, 121)], 60
        poll(steps=1)
        shop.orders[0]["updatedAt"] = shop.orders[40]["updatedAt"] = moment(500)
        poll()
        assert (len(orders()), the_poll().error) == (120, None)

    def test_an_order_that_shopify_fails_on_is_set_aside_and_can_be_replayed(self, shop, source):
        shop.orders, shop.broken = [order_node(id, id) for id in range(1, 9)], {4}
        for _ in range(3):
            poll()
        (skipped,) = (each for each in notifications() if each.outcome == "unreadable")
        assert (len(orders()), skipped.unfetched_id) == (7, 4)
        shop.broken = set()
        assert (actions.replay_notifications(db.session.merge(source), [skipped.id]), len(orders())) == (1, 8)

    def test_past_orders_are_loaded_and_send_nothing(self, shop, source):
        make_rules()
        shop.orders = [order_node(id, created=-86400 * id, paid=0) for id in range(1, 31)]
        actions.load_history(source)
        poll("history")
        assert (the_poll("history").loaded, emails()) == (30, [])

    def test_each_variant_enters_the_catalogue(self, shop, source):
        product = {"legacyResourceId": "5", "updatedAt": moment(LONG_AGO), "title": "Tee", "vendor": "Acme"}
        variants = [{"sku": f"TEE-{size}", "title": str(size)} for size in range(30)]
        shop.products = [product | {"productType": "Shirts", "variants": variants, "collections": [{"title": "Sale"}]}]
        ref = ProductRef(source.id, "TEE-29")
        poll("products")
        found = look_up([ref])[ref]
        assert (found.product_id, found.name, found.brand) == ("5", "Tee - 29", "Acme")
        assert found.categories == ["Shirts", "Sale"]


class TestTokens:
    def test_one_token_is_shared_until_it_runs_out_or_is_refused(self, shop, source):
        poll()
        poll("products")
        assert (shop.grants, "granted" in db.session.scalar(select(OAuthToken.encrypted_token))) == (1, False)
        shop.tokens.clear()
        poll()
        assert (shop.grants, the_poll().error) == (2, None)
        with time_machine.travel(clock.now() + timedelta(days=1)):
            poll()
        assert shop.grants == 3

    @on_sqlite
    def test_a_permanent_token_needs_no_grant_and_is_not_tried_twice(self, shop):
        shop.connect(PERMANENT)
        poll()
        assert (shop.grants, the_poll().error) == (0, None)
        shop.tokens.clear()
        poll()
        assert (len(shop.requests), the_poll().error.is_a(reasons.ACCESS_DENIED)) == (2, True)

    @on_sqlite
    @pytest.mark.parametrize(
        ("credentials", "denied", "words"),
        [
            (APP, "", "The connection works"),
            (PERMANENT, "", "The connection works"),
            (APP | {"client_secret": "wrong"}, "", "shop_not_permitted"),
            (APP, "orders", "lack a permission: Not orders"),
            (APP, "email", "protected customer data"),
            (APP | PERMANENT, "", "Enter either"),
            ({"client_id": "the-app"}, "", "Enter all"),
        ],
    )
    def test_saving_tests_the_connection_and_names_the_cause(self, shop, admin, credentials, denied, words):
        shop.orders, shop.denied = [order_node()], {denied}
        empty = dict.fromkeys([*APP, *PERMANENT], "")
        data = empty | credentials | {"api_url": f"{shop.url}/admin/orders"}
        page = admin.post(f"/sources/{connect('shopify').id}/polling", data=data, follow_redirects=True)
        assert words in page.words


@on_sqlite
class TestThrottling:
    def throttled(self, available):
        status = {"maximumAvailable": 2000, "currentlyAvailable": available, "restoreRate": 10}
        return graphql_error("THROTTLED", extensions={"cost": {"requestedQueryCost": 400, "throttleStatus": status}})

    @pytest.mark.parametrize("by_status", [False, True])
    def test_it_waits_until_the_points_are_back_and_loses_nothing(self, shop, by_status):
        shop.connect(PERMANENT)
        shop.orders = [order_node()]
        shop.before = lambda _: Response(status=429, headers={"Retry-After": "40"}) if by_status else self.throttled(0)
        poll()
        assert 38 < (the_poll().due_at - clock.now()).total_seconds() <= 40
        assert (orders(), source_problems()) == ([], [])
        shop.before = lambda _: None
        poll()
        assert len(orders()) == 1

    def test_in_the_middle_of_an_order_it_waits_in_place(self, shop, monkeypatch):
        shop.connect(PERMANENT)
        monkeypatch.setattr(graphql.time, "sleep", (waits := []).append)
        shop.orders = [order_node(lineItems=[line_node(id) for id in range(1, 31)])]
        shop.before = lambda _: self.throttled(380) if len(shop.requests) == 2 else None
        poll()
        assert (waits, len(orders()[0].lines)) == ([2], 30)
