"""The module's own PHP, on a stand-in for Magento's tables, against the real application."""

import csv
import json
import re
from xml.etree import ElementTree

import pytest
from sqlalchemy import select

from pm.catalogue.models import Product
from pm.extensions.database import db
from pm.intake.packages.actions import connection_code, request_batches
from pm.intake.packages.downloads import DOWNLOADS
from tests.support.builders import ago, emails, make_block, make_rule, send
from tests.support.php import INTEGRATIONS, run
from tests.support.shops import connect, deliver, magento_order, make_rules, orders

pytestmark = pytest.mark.one_database

PACKAGE = INTEGRATIONS / "magento"
MODULE = PACKAGE / "module"


@pytest.fixture
def source(app):
    return connect("magento", connected_at=ago(hours=1))


@pytest.fixture
def shop(source, live_server):
    """Runs PHP, in which `$shop` is connected and empty."""
    opening = rf"""<?php
        use ProductMessaging\Connector\Test\{{MemorySales, Shop}};
        require 'tests/bootstrap.php';
        $shop = new Shop('{connection_code(source, live_server)}');
    """
    return lambda php: run("php", stdin=opening + php, folder=PACKAGE)


def test_a_placed_paid_and_shipped_order_is_mailed_once_for_each_however_often_it_is_sent(shop, mail):
    make_rules()
    shop("""
        $shop->sales->tracks = [['title' => 'DHL', 'track_number' => 'JJD01']];
        foreach (['order', 'invoice', 'shipment', 'shipment', 'invoice', 'order'] as $topic) {
            $shop->save(7, topic: $topic);
            $shop->cron();
        }
    """)
    send()
    assert [email.status for email in emails()] == ["sent"] * 3
    assert [message.recipients for message in mail.received] == [["buyer7@example.com"]] * 3


def test_an_order_that_a_webhook_has_reported_is_not_mailed_again(shop, client):
    make_rule()
    now = ago(seconds=5).strftime("%Y-%m-%d %H:%M:%S")
    deliver(client, "magento", "order", magento_order(7) | {"created_at": now, "updated_at": now})
    assert len(emails()) == 1

    shop("$shop->save(7); $shop->cron();")
    assert [order.email for order in orders()] == ["buyer7@example.com"]
    assert len(emails()) == 1


def test_an_order_from_before_the_connection_stays_history(shop):
    make_rule()
    shop("$shop->save(7, ['created_at' => gmdate('Y-m-d H:i:s', time() - 86400)]); $shop->cron();")
    assert (len(orders()), emails()) == (1, [])


def test_an_order_arrives_with_what_the_rest_api_lacks(shop):
    shop("$shop->save(7, ['items' => [MemorySales::GLOVE]]); $shop->cron();")
    (order,) = orders()
    (line,) = order.lines
    assert (order.locale, order.customer_group, order.country, order.channel) == ("de_AT", "0", "AT", "web")
    assert (line.sku, line.parent_sku, line.attributes) == ("GLOVE-RED", "GLOVE", {"Color": "Red"})
    assert (float(line.price), line.qty) == (12, 2)
    assert (line.brand, line.categories) == ("Acme & Söhne", ["Tools > Safety"])
    assert (line.url, line.image_url) == ("https://shop.example/glove.html", "https://shop.example/glove.png")


def test_an_order_of_a_marketplace_names_it(shop):
    payment = "['method' => 'm2epropayment', 'additional_information' => ['component_mode' => 'ebay']]"
    shop(f"$shop->save(7, ['payment' => {payment}]); $shop->cron();")
    assert [order.channel for order in orders()] == ["ebay"]


def test_a_credit_memo_counts_once_beside_its_orders_quantities(shop):
    shop("""
        $shop->save(7, ['items' => [['qty_refunded' => '1.0000'] + MemorySales::THINNER]], 'creditmemo');
        $shop->cron();
    """)
    assert [line.qty_refunded for line in orders()[0].lines] == [1]


@pytest.mark.parametrize("change", ["'state' => 'canceled'", "'state' => 'closed', 'total_refunded' => '24.0000'"])
def test_a_cancelled_or_refunded_order_cancels_its_waiting_email(shop, change):
    make_rule()
    shop(f"$shop->save(7); $shop->cron(); $shop->save(7, [{change}]); $shop->cron();")
    assert [email.status for email in emails()] == ["cancelled"]


def test_past_orders_and_the_catalogue_come_on_request_and_mail_nobody(shop, source):
    make_rule()
    request_batches(source, "orders")
    request_batches(source, "products")
    shop("array_map($shop->sales->add(...), range(1, 60)); $shop->cron();")
    assert (len(orders()), emails()) == (60, [])
    assert dict(db.session.execute(select(Product.sku, Product.brand)).all()) == {
        "SOLV-5": "Acme",
        "GLOVE": "Acme & Söhne",
    }


def test_the_order_page_learns_of_the_emails_in_the_admins_language(shop):
    make_rule()
    reply = shop("""
        $shop->save(7);
        $shop->cron();
        echo json_encode($shop->client->emails($shop->connection, 7, 'de_DE'));
    """)
    assert [(email["status"], email["status_label"]) for email in json.loads(reply)["emails"]] == [
        ("pending", "Ausstehend")
    ]


def test_the_success_page_gets_the_block_of_any_of_its_orders_before_they_have_arrived(shop, client):
    make_rule(shows_block=True, block_id=make_block().id)
    token = shop("$shop->save(7, ['items' => [MemorySales::GLOVE]]); $shop->save(8); echo $shop->token(7, 8);")
    reply = client.post("/api/v1/embed", data=token)
    assert [block["html"] for block in reply.json["blocks"]] == ["<p>Register your Thinner.</p>"]
    assert not orders()


def test_the_metapackage_requires_the_module_of_this_release():
    required = json.loads((PACKAGE / "metapackage/composer.json").read_text())["require"]
    assert required["product-messaging/module-connector"] == DOWNLOADS["magento"].version


def test_every_class_and_template_that_the_xml_names_exists():
    xml = "".join(ElementTree.tostring(ElementTree.parse(path).getroot(), "unicode") for path in MODULE.rglob("*.xml"))
    classes = re.findall(r"ProductMessaging\\Connector\\([\w\\]+)", xml)
    templates = re.findall(r"Connector::(\w+\.phtml)", xml)
    assert classes
    assert [name for name in classes if not (MODULE / f"{name}.php".replace("\\", "/")).exists()] == []
    assert templates
    assert [name for name in templates if not any(MODULE.glob(f"view/*/templates/{name}"))] == []


@pytest.mark.parametrize("locale", ["en_US", "de_DE"])
def test_the_dictionary_has_exactly_the_modules_phrases(locale):
    source = "".join(path.read_text("utf-8") for path in MODULE.rglob("*") if path.suffix in (".php", ".phtml", ".xml"))
    found = re.findall(r"""__\(\s*'([^']+)'|<(?:label|comment)>([^<]+)|<resource [^>]*title="([^"]+)""", source)
    dictionary = csv.reader((MODULE / f"i18n/{locale}.csv").read_text("utf-8").splitlines())
    assert {phrase for phrase, translation in dictionary if translation} == set(map("".join, found))
