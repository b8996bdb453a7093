"""Repeating and reordering an order's events, then draining the queue, delivers the same mail."""

from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import shops
from tests.support.builders import emails, make_rule, send
from tests.support.shops import connect, deliver, magento_document, magento_item, magento_order, make_rules

pytestmark = pytest.mark.one_database

SKUS = {1: "SOLV-1", 2: "SOLV-2", 3: "BRUSH"}
_ids = count(1)


def magento(order, steps):
    refunded, state = set(), "new"
    for second, (what, line, email) in enumerate([("place", 1, "ann@example.com"), *steps]):
        entity = {"pay": "invoice", "ship": "shipment", "refund": "creditmemo"}.get(what)
        if entity and not (what == "refund" and line in refunded):
            yield entity, magento_document(order * 100 + second, order, [line], second)
        refunded |= {line} if what == "refund" else set()
        state = "canceled" if what == "cancel" else state
        items = [magento_item(id, sku, qty_refunded=int(id in refunded)) for id, sku in SKUS.items()]
        yield "order", magento_order(order, 0, second, email, state=state, items=items)


def shopify(order, steps):
    refunded, cancelled_at = set(), None
    for second, (what, line, email) in enumerate([("place", 1, "ann@example.com"), *steps]):
        if what == "ship":
            yield "fulfillments/create", shops.shopify_fulfilment(second, order, [line], second)
        if what == "refund" and line not in refunded:
            refunded.add(line)
            yield "refunds/create", shops.shopify_refund(second, order, [line])
        cancelled_at = shops.shopify_time(second) if what == "cancel" else cancelled_at
        items = [shops.shopify_item(id, sku, current_quantity=int(id not in refunded)) for id, sku in SKUS.items()]
        topic = {"place": "create", "pay": "paid", "cancel": "cancelled"}.get(what, "updated")
        yield (
            f"orders/{topic}",
            shops.shopify_order(order, 0, second, email, cancelled_at=cancelled_at, line_items=items),
        )


def woocommerce(order, steps):
    paid, items = None, [shops.woo_item(id, sku) for id, sku in SKUS.items()]
    statuses = {"pay": "processing", "ship": "completed", "cancel": "cancelled", "change": "on-hold"}
    for second, (what, line, email) in enumerate([("place", 1, "ann@example.com"), *steps]):
        paid = paid or (second if what == "pay" else None)
        status = statuses.get(what, "refunded" if what == "refund" and line == 3 else "pending")
        yield "order.updated", shops.woo_order(order, status, 0, second, paid, email, line_items=items)


def loses_no_line_between_shipments(steps):
    kinds = [step[0] for step in steps]
    return kinds.count("ship") < 2 or "refund" not in kinds


STEP = st.tuples(
    st.sampled_from(["pay", "ship", "refund", "cancel", "change"]),
    st.sampled_from(list(SKUS)),
    st.sampled_from(["ann@example.com", "bob@example.com"]),
)


@pytest.fixture
def mail_for(client, mail):
    """Delivers the events and drains the queue. Gives who got which rule's mail."""

    def run(kind, events):
        mail.received.clear()
        for topic, payload in events:
            assert deliver(client, kind, topic, payload).json["outcome"] in ("stored", "stale", "waiting")
        send()
        return sorted((message.subject, *message.recipients) for message in mail.received)

    make_rules()
    return run


@pytest.mark.parametrize("life", [magento, shopify, woocommerce])
def test_repeating_and_reordering_an_orders_events_delivers_the_same_mail(life, mail_for):
    connect(kind := life.__name__)

    @settings(max_examples=20)
    @given(st.lists(STEP, min_size=2, max_size=4).filter(loses_no_line_between_shipments), st.data())
    def check(steps, data):
        events = list(life(next(_ids), steps))
        repeats = data.draw(st.lists(st.sampled_from(events), max_size=2))
        assert mail_for(kind, data.draw(st.permutations(events + repeats))) == mail_for(kind, life(next(_ids), steps))

    check()


def test_an_unpaid_order_that_is_cancelled_and_then_paid_gets_its_mail_in_every_order_of_arrival(mail_for):
    connect("woocommerce")
    steps = [(what, 1, "ann@example.com") for what in ("change", "cancel", "pay")]
    for arrival in ((1, 2, 3), (1, 3, 2), (2, 1, 3), (2, 3, 1), (3, 1, 2), (3, 2, 1)):
        events = list(woocommerce(next(_ids), steps))
        assert [subject for subject, _ in mail_for("woocommerce", (events[n] for n in arrival))] == [
            "invoiced",
            "placed",
        ]


class TestWhereTheOrderOfArrivalMatters:
    @pytest.fixture(autouse=True)
    def source(self, app):
        connect("magento")

    def both_ways(self, mail_for, snapshots):
        """The mail for two views of an order as given, and the other way round."""
        first, second = ([("order", magento_order(id, **snapshot)) for snapshot in snapshots] for id in (1, 2))
        return mail_for("magento", first), mail_for("magento", reversed(second))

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

    def test_a_line_that_an_update_adds_matches_only_if_the_update_comes_first(self, mail_for):
        brush = magento_item(2, "BRUSH")
        snapshots = [{"items": [brush]}, {"updated": 5, "items": [brush, magento_item()]}]
        assert self.both_ways(mail_for, snapshots) == ([], [("placed", "ann@example.com")])

    def test_of_several_shipments_the_first_decides_which_lines_the_email_depends_on(self, mail_for):
        def subjects(order, shipped_lines):
            events = [("order", magento_order(order, items=[magento_item(1), magento_item(2)]))]
            events += [("shipment", magento_document(line, order, [line])) for line in shipped_lines]
            return [each for each, _ in mail_for("magento", [*events, ("creditmemo", magento_document(1, order, [1]))])]

        assert (subjects(1, [1, 2]), subjects(2, [2, 1])) == (["placed"], ["placed", "shipped"])
