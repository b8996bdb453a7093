"""An order lives through edits, refunds, shipments and reopenings. Each buyer gets what a small model says."""

from dataclasses import dataclass, field
from itertools import count, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import builders, shops
from tests.support.builders import emails, make_rule, send
from tests.support.shops import connect, deliver, magento_document, magento_item, magento_order, make_rules

pytestmark = pytest.mark.one_database
_ids = count(1)


@dataclass
class Shop:
    """The model: one order as its shop knows it. Each subclass reports it in a platform's shape."""

    id: int = field(default_factory=lambda: next(_ids))
    time: int = 0
    email: str = "ann@example.com"
    lines: dict = field(default_factory=lambda: {1: "SOLV-1", 2: "BRUSH"})
    refunded: set = field(default_factory=set)
    shipments: dict = field(default_factory=dict)  # by id: the lines, and the tracking number
    paid: int | None = None
    cancelled: bool = False

    def due(self):
        """By subject, the texts that each rule's email may have now."""
        live = {id: sku for id, sku in self.lines.items() if sku.startswith("SOLV") and id not in self.refunded}
        if self.cancelled or not live:
            return {}
        parcels = [
            [*(live[id] for id in live if id in held), number]
            for held, number in self.shipments.values()
            if held & live.keys()
        ]
        whole = [list(live.values())]
        return (
            {"placed": whole} | ({"invoiced": whole} if self.paid else {}) | ({"shipped": parcels} if parcels else {})
        )

    def step(self, what, pick, matches):
        """Changes the order, and returns what the shop reports of that."""
        self.time += 1
        line, sku = sorted(self.lines)[pick % len(self.lines)], f"{'SOLV' if matches else 'SOCK'}-{self.time + 10}"
        shipment = sorted(self.shipments)[pick % len(self.shipments)] if self.shipments else None
        if self.cancelled:
            return self.reopen() if what in ("reopen", "pay") else []
        match what:
            case "add" | "swap":
                self.lines[self.time + 10] = sku
                if what == "swap":
                    del self.lines[line]
            case "become":
                self.lines[line] = sku
            case "move":
                self.email = f"buyer{self.time}@example.com"
            case "cancel":
                self.cancelled = True
            case "pay" if not self.paid:
                self.paid = self.time
                return self.pay()
            case "refund" if line not in self.refunded:
                return self.refund(line)
            case "ship":
                return self.ship(line)
            case "track" if shipment:
                self.shipments[shipment] = (self.shipments[shipment][0], f"T{self.time}")
                return self.shipment(shipment)
            case "void" if shipment:
                return self.void(shipment)
        return self.view()

    def ship(self, line):
        self.shipments[self.time] = ({line}, f"T{self.time}")
        return self.shipment(self.time)

    def refund(self, line):
        self.refunded.add(line)
        return self.view()

    def reopen(self):
        return []

    def void(self, shipment):
        return []


class Api(Shop):
    def event(self, type, whole=True, **values):
        lines = [builders.line(sku, str(id), qty_refunded=int(id in self.refunded)) for id, sku in self.lines.items()]
        order = builders.order(str(self.id), email=self.email, lines=lines if whole else None)
        return [(type, builders.event(type, order | {"updated_at": shops.shopify_time(self.time)}, **values))]

    def view(self):
        return self.event("order.cancelled" if self.cancelled else "order.updated" if self.time else "order.placed")

    def pay(self):
        return self.event("invoice.created", whole=False)

    def shipment(self, id):
        held, number = self.shipments[id]
        shipment = {"id": id, "lines": [{"line_id": line} for line in held], "tracking": [{"number": number}]}
        return self.event("shipment.created", whole=False, shipment=shipment)


class Magento(Shop):
    def view(self):
        items = [magento_item(id, sku, qty_refunded=int(id in self.refunded)) for id, sku in self.lines.items()]
        state = "canceled" if self.cancelled else "new"
        return [("order", magento_order(self.id, 0, self.time, self.email, state=state, items=items))]

    def pay(self):
        return [("invoice", magento_document(self.time, self.id, created=self.time))]

    def refund(self, line):
        return [("creditmemo", magento_document(self.time, self.id, [line], self.time)), *super().refund(line)]

    def shipment(self, id):
        held, number = self.shipments[id]
        changed = {"updated_at": shops.magento_time(self.time), "tracks": [{"track_number": number}]}
        return [("shipment", magento_document(id, self.id, held, id, **changed))]


class Shopify(Shop):
    def view(self, topic="orders/updated"):
        items = [
            shops.shopify_item(id, sku, current_quantity=int(id not in self.refunded)) for id, sku in self.lines.items()
        ]
        cancelled_at = shops.shopify_time(self.time) if self.cancelled else None
        order = shops.shopify_order(self.id, 0, self.time, self.email, cancelled_at=cancelled_at, line_items=items)
        return [(topic, order)]

    def pay(self):
        return self.view("orders/paid")

    def refund(self, line):
        return [("refunds/create", shops.shopify_refund(self.time, self.id, [line])), *super().refund(line)]

    def shipment(self, id, **values):
        held, number = self.shipments[id]
        values |= {"updated_at": shops.shopify_time(self.time), "tracking_numbers": [number]}
        return [("fulfillments/update", shops.shopify_fulfilment(id, self.id, held, id, **values))]

    def void(self, shipment):
        reports = self.shipment(shipment, status="cancelled")
        del self.shipments[shipment]
        return reports


class WooCommerce(Shop):
    """It ships the whole order at once, and its webhooks name no refunded line."""

    shipped = None

    def view(self):
        status = "completed" if self.shipped else "processing" if self.paid else "on-hold"
        tracks = [{"tracking_number": number} for _, number in self.shipments.values()]
        values = {
            "line_items": [shops.woo_item(id, sku) for id, sku in self.lines.items()],
            "meta_data": [{"key": "_wc_shipment_tracking_items", "value": tracks}],
            "date_completed_gmt": shops.at(self.shipped),
        }
        status = "cancelled" if self.cancelled else status
        return [("order.updated", shops.woo_order(self.id, status, 0, self.time, self.paid, self.email, **values))]

    def ship(self, line):
        self.shipped, self.paid = self.time, self.paid or self.time
        self.shipments = {1: (set(self.lines), f"T{self.time}")}
        return self.view()

    def reopen(self):
        self.cancelled = False
        return self.view()

    def refund(self, line):
        return []

    def pay(self):
        return self.view()

    def shipment(self, id):
        return self.view()


KINDS = ["add", "swap", "become", "move", "pay", "refund", "ship", "ship", "track", "void", "cancel", "reopen"]
STEP = st.tuples(st.sampled_from(KINDS), st.integers(0, 3), st.booleans())


@pytest.fixture
def mail_for(client, mail):
    """Delivers the reports and drains the queue. Returns each message's subject, recipient and words."""

    def run(kind, reports):
        mail.received.clear()
        for topic, payload in reports:
            if kind == "api":
                builders.report(payload, source=kind)
            else:
                assert deliver(client, kind, topic, payload).json["outcome"] in ("stored", "stale", "waiting")
        send()
        return sorted((message.subject, *message.recipients, words_of(message)) for message in mail.received)

    make_rules()
    return run


def words_of(message):
    return [word for word in message.text.split() if word.startswith(("SOLV", "SOCK")) or word[1:].isdigit()]


@pytest.mark.parametrize("platform", [Api, Magento, Shopify, WooCommerce])
@pytest.mark.slow
def test_each_buyer_gets_what_the_order_holds_however_its_reports_are_repeated_and_reordered(platform, mail_for):
    connect(kind := platform.__name__.lower())

    @settings(max_examples=25)
    @given(st.lists(st.lists(STEP, min_size=1, max_size=4), min_size=1, max_size=3), st.data())
    def check(rounds, data):
        shop, mailed, history = platform(), set(), []
        reports = shop.view()
        for steps in rounds:  # with a send after each
            reports += [report for step in steps for report in shop.step(*step)]
            history += reports
            repeats = data.draw(st.lists(st.sampled_from(history), max_size=2))
            # A WooCommerce order that comes first with a line added after shipping does not tell when it was added.
            is_ambiguous = platform is WooCommerce and shop.shipped
            arrivals = reports + repeats if is_ambiguous else data.draw(st.permutations(reports + repeats))
            received, due = mail_for(kind, arrivals), shop.due()
            assert [subject for subject, _, _ in received] == sorted(due.keys() - mailed)
            assert all(to == shop.email and words in due[subject] for subject, to, words in received), (received, due)
            mailed, reports = mailed | due.keys(), []

    check()


@pytest.mark.parametrize("first", ["move", "pay"], ids=["unpaid", "paid"])
def test_a_woocommerce_order_that_is_cancelled_reopened_and_completed_is_mailed_in_any_order_of_arrival(
    first, mail_for
):
    connect("woocommerce")
    for arrival in permutations(range(3)):
        shop = WooCommerce()
        views = [shop.step(what, 0, True)[0] for what in (first, "cancel", "reopen", "ship")]
        del views[2]
        received = mail_for("woocommerce", [views[each] for each in arrival])
        assert [subject for subject, _, _ in received] == ["invoiced", "placed", "shipped"]


class TestWhereTheOrderOfArrivalMatters:
    @pytest.fixture(autouse=True)
    def source(self, app):
        connect("magento")

    def both_ways(self, mail_for, snapshots):
        """The mail for two views of an order as given, and the other way round."""
        first, second = ([("order", magento_order(id, **snapshot)) for snapshot in snapshots] for id in (1, 2))
        return tuple([mail[:2] for mail in mail_for("magento", each)] for each in (first, reversed(second)))

    def test_a_rule_made_between_two_events_sees_only_the_later(self, mail_for):
        mail_for("magento", [("order", magento_order(1)), ("invoice", magento_document(2, order=2))])
        make_rule("new")
        mail_for("magento", [("invoice", magento_document(1, order=1)), ("order", magento_order(2))])
        assert [email.rule_name for email in emails()].count("new") == 1

    def test_of_two_snapshots_with_the_same_time_the_later_arrival_wins(self, mail_for):
        snapshots = [{"email": "ann@example.com"}, {"email": "bob@example.com"}]
        assert self.both_ways(mail_for, snapshots) == ([("placed", "bob@example.com")], [("placed", "ann@example.com")])

    def test_a_first_snapshot_without_an_address_fails_the_email(self, mail_for):
        assert self.both_ways(mail_for, [{"email": ""}, {"updated": 5}]) == ([], [("placed", "ann@example.com")])
