"""Replies of running shops give the mail that their orders call for."""

import json
from datetime import UTC, datetime

import pytest
from sqlalchemy import select
from werkzeug import Response

from pm.extensions.database import db
from pm.intake import reasons
from pm.outbox.history.models import Proof
from pm.outbox.models import Attempt
from pm.stores.models import Source
from pm.stores.sources import set_secret
from tests.support.builders import PDF, emails, make_rule, make_template, send
from tests.support.shop_apis import Magento, WooCommerce, poll, the_poll
from tests.support.shops import connect, deliver, notifications, orders

pytestmark = pytest.mark.one_database

EARLY = datetime(2020, 1, 1, tzinfo=UTC)
TRIGGERS = {"placed": "order.placed", "invoiced": "invoice.created", "shipped": "shipment.created"}
THINNER, RED = "SOLV-5 2x10.00", "PNT-RED 1x20.00"


@pytest.fixture
def captured(samples):
    return lambda name: json.loads((samples / "captured" / f"{name}.json").read_text())


@pytest.fixture
def mailed(app, mail):
    """Sends what waits, and gives each mail as one line."""

    def run():
        send()
        return sorted(f"{each.recipients[0].partition('@')[0]} {each.subject}" for each in mail.received)

    return run


@pytest.fixture
def hook(client, captured):
    return lambda name: deliver(client, "woocommerce", "order.updated", captured(f"woocommerce/webhook-{name}")).json


@pytest.fixture
def woo(app, captured):
    with WooCommerce() as shop:
        shop.products = captured("woocommerce/rest-products-parent-and-grouped")
        shop.refunds = {171: captured("woocommerce/rest-refunds-171")}
        shop.now = lambda: EARLY
        shop.connect(connected_at=EARLY)
        yield shop


@pytest.fixture
def magento(app, captured):
    with Magento() as shop:
        shop.products = [each | {"entity_id": each["id"]} for each in captured("magento/products")["items"]]
        shop.connect(connected_at=EARLY)
        yield shop


def make_rules(skus, triggers=TRIGGERS, **values):
    items = "{% for item in items %} {{ item.sku }} {{ item.qty }}x{{ item.price | money | remove: '$' | remove: '€' }}"
    for code in triggers:
        subject = code + items + "{% endfor %}{% for each in shipment.tracking %} {{ each.number }}{% endfor %}"
        make_rule(code, skus, trigger=TRIGGERS[code], template=make_template(subject=subject), **values)


def each_of(buyer, triggers, items):
    return sorted(f"{buyer} {trigger} {items}" for trigger in triggers.split())


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("block-checkout-bacs-variation", each_of("ann", "placed", f"SOLV-5 1x11.90 {RED}")),
        ("cod-processing", each_of("bob", "placed invoiced", "PAINT 1x20.00")),
        ("grouped-refunded", []),
        ("paid-cancelled", []),
        ("paid-cancelled paid-cancelled-then-completed", each_of("jon", "placed invoiced shipped", THINNER)),
        ("paid-cancelled-then-completed paid-cancelled", each_of("jon", "placed invoiced shipped", THINNER)),
        ("anonymised", []),
        ("product-live", each_of("ned", "placed invoiced", "SOLV-OLD 2x4.20")),
        ("product-live product-deleted", each_of("ned", "placed invoiced shipped", "SOLV-OLD 2x4.20")),
        ("product-deleted product-live", each_of("ned", "placed invoiced shipped", "SOLV-OLD 2x4.20")),
        ("fulfilled", each_of("xia", "placed invoiced", THINNER)),
        ("posts-storage-completed", each_of("c1", "placed invoiced shipped", f"SOLV-5 2x11.90 {RED}")),
    ],
)
def test_woocommerces_webhooks_give_their_mail(hook, mailed, names, expected):
    connect("woocommerce", connected_at=EARLY)
    make_rules("SOLV-*\nPNT-*\nPAINT\nGLOVE-1")
    for name in names.split():
        hook(name)
    assert (mailed(), len(emails())) == (expected, len(expected))


def test_woocommerces_own_signature_is_accepted(client, samples, captured):
    connect("woocommerce")
    body = (samples / "captured/woocommerce/webhook-block-checkout-bacs-variation.json").read_bytes()
    source = db.session.scalar(select(Source))
    set_secret(source, "hook-secret-for-loopback-only-123")
    db.session.commit()
    headers = captured("woocommerce/headers-block-checkout")
    assert client.post("/hooks/woocommerce", data=body, headers=headers).json["outcome"] == "stored"


def test_the_error_body_of_a_deleted_order_is_ignored(hook):
    connect("woocommerce")
    assert (hook("order-deleted-404")["outcome"], notifications()[0].note) == ("ignored", reasons.DELETED_IN_SHOP)


def test_an_anonymised_order_is_erased_here_too(client, captured, hook, mailed):
    connect("woocommerce", connected_at=EARLY)
    make_rules("SOLV-*", ["placed"], pdfs={"sheet.pdf": PDF})
    sold = captured("woocommerce/webhook-anonymised") | {"billing": {"email": "kim@example.com"}, "meta_data": []}
    deliver(client, "woocommerce", "order.updated", sold)
    assert mailed() == [f"kim placed {THINNER}"]
    hook("anonymised")
    deliver(client, "woocommerce", "order.updated", sold)
    rows = [*orders(), *emails(), *db.session.scalars(select(Attempt)), *db.session.scalars(select(Proof))]
    held = str([getattr(row, column.key) for row in rows for column in row.__mapper__.column_attrs])
    assert (len(rows), "kim@" in held, "deleted" in held) == (4, False, False)


@pytest.mark.parametrize("steps", ["hook send poll", "poll hook send", "poll"])
def test_a_wholly_refunded_line_is_not_mailed_whichever_comes_first(woo, captured, hook, mailed, steps):
    make_rules("SOLV-*\nPNT-*", ["placed"])
    woo.orders = [captured("woocommerce/webhook-part-refund")]
    for step in steps.split():
        {"hook": lambda: hook("part-refund"), "poll": poll, "send": send}[step]()
    assert (mailed(), [line.live for line in orders()[0].lines]) == ([f"gus placed {RED}"], [False, True, True])


@pytest.mark.parametrize("steps", ["hook poll", "poll hook"])
def test_a_variation_matches_its_parent_whichever_comes_first(woo, captured, hook, mailed, steps):
    make_rules("PAINT", ["placed"], match_children=True)
    woo.orders = [captured("woocommerce/webhook-block-checkout-bacs-variation")]
    for step in steps.split():
        asked = len(woo.requests)
        poll() if step == "poll" else hook("block-checkout-bacs-variation")
        assert (len(woo.requests) > asked) == (step == "poll")
    assert mailed() == [f"ann placed {RED}"]


def test_a_poll_of_woocommerce_mails_only_what_is_still_sold(woo, captured, mailed):
    make_rules("SOLV-*\nPNT-*", ["shipped"])
    woo.orders = captured("woocommerce/rest-orders-include")
    poll()
    assert (mailed(), [order.email for order in orders()]) == (
        [f"gus shipped {RED}"],
        ["gus@example.com", "", "ned@example.com"],
    )


def test_woocommerces_listing_says_which_orders_to_fetch(woo, captured):
    listing = Response(json.dumps(captured("woocommerce/rest-listing")), headers={"X-WP-Total": "3"})
    woo.before = lambda request: listing if "offset" in request.args else None
    poll(steps=1)
    assert woo.requests[-1].args["include"] == "21,22,23"


def test_an_order_in_the_trash_is_not_mailed_until_it_is_restored(woo, captured, hook, mailed):
    make_rules("SOLV-*", ["placed"])
    hook("fulfilled")
    order = captured("woocommerce/webhook-fulfilled")
    woo.orders = [order | {"status": "trash", "date_modified_gmt": "2026-12-26T17:00:00"}]
    poll()
    assert (mailed(), orders()[0].lines[0].live) == ([], False)
    woo.orders = [order | {"date_modified_gmt": "2026-12-26T18:00:00"}]
    poll()
    assert mailed() == [f"xia placed {THINNER}"]


def test_a_poll_of_magento_gives_each_buyer_their_mail(magento, captured, mailed):
    make_rules("SOLV-5\nSHIRT\nKIT", match_children=True)
    for name in ("orders-simple-configurable-bundles", "orders-edited", "orders-cancelled"):
        magento.orders += captured(f"magento/{name}")["items"]
    magento.orders.append(captured("magento/order-bundle-part-cancelled"))
    for name in ("invoices", "shipments", "creditmemos"):
        setattr(
            magento, name, [{"updated_at": each["created_at"]} | each for each in captured(f"magento/{name}")["items"]]
        )
    poll()
    assert [" ".join(word for word in each.split() if "." not in word) for each in mailed()] == [
        "carl placed SOLV-5",
        "kit placed KIT-SOLV-5-GLOVE",
        "kit shipped KIT-SOLV-5-GLOVE 1Z999 LATE2",
        "kitfix placed SOLV-5",
        "kitsep placed SOLV-5",
        "kitsep shipped SOLV-5 1Z999",
        "simple invoiced SOLV-5",
        "simple placed SOLV-5",
    ]


@pytest.mark.parametrize(("name", "status"), [("empty-listing", 200), ("error-401-acl", 401)])
def test_magentos_empty_listing_is_no_failure_and_its_refusal_is_one(magento, captured, name, status):
    magento.before = lambda request: Response(json.dumps(captured(f"magento/{name}")), status=status)
    poll()
    assert (the_poll().failures, orders()) == (int(status == 401), [])
