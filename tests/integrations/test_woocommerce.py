"""The plugin's own PHP, in a stand-in for WordPress, against the real application."""

import re

import pytest
from sqlalchemy import select

from pm.catalogue.models import Product
from pm.extensions.database import db
from pm.intake.packages.actions import connection_code, request_batches
from pm.intake.packages.downloads import DOWNLOADS
from pm.intake.packages.models import Heartbeat
from tests.support.builders import ago, emails, make_block, make_rule, send
from tests.support.php import INTEGRATIONS, run
from tests.support.servers import free_port
from tests.support.shops import connect, deliver, make_rules, orders, woo_item, woo_order

pytestmark = pytest.mark.one_database


@pytest.fixture
def source(app):
    return connect("woocommerce", connected_at=ago(hours=1))


@pytest.fixture
def shop(source, live_server, tmp_path):
    """Runs PHP in the shop, whose queue lasts from one call to the next."""

    def run_in_shop(php, url=live_server):
        opening = f"Shop::open('{connection_code(source, url)}', '{tmp_path}/shop.sqlite3');"
        return run("php", stdin=f"<?php require 'shop.php'; {opening} {php}", folder=stand_in)

    stand_in = INTEGRATIONS / "woocommerce/tests/stand-in"
    return run_in_shop


def test_an_order_placed_during_an_outage_is_mailed_once_afterwards(shop, mail):
    make_rule()
    shop("Shop::place(100); Shop::run_scheduler();", url=f"http://127.0.0.1:{free_port()}")
    assert not orders()

    # The order is known again, but only the row from the outage can report it.
    shop("Shop::$hooks = []; Shop::place(100); Shop::run_scheduler();")
    assert len(emails()) == 1
    shop("Shop::place(100); Shop::run_scheduler();")
    send()
    assert [message.recipients for message in mail.received] == [["buyer100@example.com"]]


def test_an_order_that_a_webhook_has_reported_is_not_mailed_again(shop, client):
    make_rule()
    now = ago(seconds=5).strftime("%Y-%m-%dT%H:%M:%S")
    payload = woo_order(100, email="buyer100@example.com", line_items=[woo_item(1000)])
    deliver(client, "woocommerce", "order.created", payload | {"date_created_gmt": now, "date_modified_gmt": now})
    assert len(emails()) == 1

    shop("Shop::place(100); Shop::run_scheduler();")
    assert [(order.number, len(order.lines)) for order in orders()] == [("W-100", 1)]
    assert len(emails()) == 1


def test_an_order_arrives_with_what_a_webhook_lacks(shop):
    shop("Shop::place(100, Shop::RED_PAINT); Shop::refund_one(100); Shop::run_scheduler();")
    (order,) = orders()
    (line,) = order.lines
    assert (order.locale, order.customer_group, order.country) == ("de_DE", "guest", "DE")
    assert (line.sku, line.parent_sku, float(line.price), line.qty, line.qty_refunded) == (
        "PNT-RED",
        "PAINT",
        11.9,
        2,
        1,
    )
    assert (line.brand, line.categories) == ("Acme", ["Paint & Care > Solvents"])
    assert (line.url, line.image_url) == ("https://shop.example/PNT-RED", "https://shop.example/7.png")


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("on-hold", ["pending"]),
        ("completed", ["pending"] * 3),
        ("cancelled", ["cancelled"]),
        ("refunded", ["cancelled"]),
        ("trash", ["cancelled"]),
    ],
)
def test_the_emails_follow_the_status(shop, status, expected):
    make_rules()
    shop(f"""
        Shop::place(100, values: ['status' => 'on-hold']); Shop::run_scheduler();
        Shop::change(100, ['status' => '{status}']); Shop::run_scheduler();
    """)
    assert [email.status for email in emails()] == expected


def test_an_erasure_in_wordpress_erases_that_buyer_here(shop):
    shop("Shop::place(100); Shop::place(101); Shop::erase('buyer100@example.com'); Shop::run_scheduler();")
    assert [order.email for order in orders() if order.email] == ["buyer101@example.com"]


def test_past_orders_and_the_catalogue_come_on_request_and_mail_nobody(shop, source):
    make_rule()
    connection_code(source, "http://localhost")
    request_batches(source, "orders")
    request_batches(source, "products")
    shop("Shop::$hooks = []; array_map('Shop::place', range(100, 159)); Shop::run_scheduler();")
    assert (len(orders()), emails()) == (60, [])
    assert set(db.session.execute(select(Product.sku, Product.name, Product.parent_sku, Product.brand))) == {
        ("SOLV-5", "Thinner & Co", None, "Acme"),
        ("PAINT", "Paint", None, "Acme"),
        ("PNT-RED", "Paint - Red", "PAINT", "Acme"),
    }


def test_the_heartbeat_names_the_version_of_the_download(shop):
    shop("Shop::run_scheduler();")
    assert db.session.scalars(select(Heartbeat.version)).one() == DOWNLOADS["woocommerce"].version


def test_the_success_page_gets_its_block_before_the_order_has_arrived(shop, client):
    make_rule(shows_block=True, block_id=make_block().id)
    tag = shop("Shop::place(100); do_action('woocommerce_thankyou', 100);")
    reply = client.post("/api/v1/embed", data=re.search('data-token="(.+)"', tag)[1])
    assert [block["html"] for block in reply.json["blocks"]] == ["<p>Register your Thinner &amp; Co.</p>"]
    assert not orders()
