from datetime import UTC, datetime

import pytest

from pm.extensions.database import db
from pm.order_files.batches import PastOrder, load_batch
from pm.orders.identity import OrderIdentity, is_same_order
from pm.orders.models import Order
from pm.privacy.export import all_held_on
from pm.stores.lookup import source_named
from tests.support.builders import emails, event, make_rule, make_source, order, placed, report, send, shipped

ANN, BOB = "ann@example.com", "bob@example.com"
OLD, NEW = datetime(2022, 1, 1, tzinfo=UTC), datetime(2026, 1, 1, tzinfo=UTC)
FILE = "number:1001"


@pytest.mark.parametrize(
    ("stored", "reported", "same"),
    [
        pytest.param((FILE, 1, ANN, True), ("77", 1, BOB), False, id="one store and two buyers"),
        pytest.param((FILE, 1, ANN, True), ("77", 2, BOB), False, id="two stores and two buyers"),
        pytest.param((FILE, 1, ANN, True), ("77", 2, ANN), True, id="one buyer, and a file without ids"),
        pytest.param(("76", 1, ANN, True), ("77", 2, ANN), False, id="one buyer, and two ids from the shop"),
        pytest.param((FILE, 1, "", True), ("77", 2, ""), False, id="no address to go by"),
        pytest.param((FILE, 1, "", True, NEW), ("77", 1, ANN, False, NEW), True, id="an erased buyer"),
        pytest.param((FILE, 1, "", True, OLD), ("77", 1, ANN, False, NEW), False, id="an erased buyer, years ago"),
        pytest.param((FILE, 1, "", True), (FILE, 2, ""), True, id="the same row of a file again"),
        pytest.param((FILE, 1, ANN, True), (FILE, 1, BOB), True, id="a corrected file"),
        pytest.param((FILE, 1, ANN, True, OLD), (FILE, 1, BOB, True, NEW), False, id="files of two shops"),
        pytest.param((FILE, 1, ANN, True), (FILE, 2, BOB), False, id="two stores in a file without ids"),
    ],
)
def test_a_shared_number_alone_does_not_make_one_order(stored, reported, same):
    assert is_same_order(OrderIdentity(*stored), OrderIdentity(*reported)) is same


def load(*orders, has_id=False):
    source = source_named("shop")
    past = [PastOrder(view=each, store_id=source.store_id, closed_by=None, has_id=has_id) for each in orders]
    skipped = load_batch(source.id, past)
    db.session.commit()
    return len(past) - len(skipped)


def buyers():
    return sorted((each.number, each.email) for each in db.session.query(Order))


def test_a_loaded_number_never_collides_with_a_shops_id(app):
    make_rule()
    report(placed("1500", number="2001"))
    past = [order(number, number=number, email=BOB) for number in ("1500", "1501")]
    assert (load(*past), load(*past)) == (2, 0)
    assert report(placed("1501", number="2002"))[0].queued == ["solvents"]
    assert buyers() == [("1500", BOB), ("1501", BOB), ("2001", ANN), ("2002", ANN)]


@pytest.mark.parametrize("has_id", [False, True])
@pytest.mark.parametrize("file_first", [False, True])
def test_an_old_shops_order_and_a_new_shops_with_its_number_both_stay(app, has_id, file_first):
    make_source()
    old = order("9001", number="9001", email=BOB, placed_at=OLD.isoformat())
    if file_first:
        load(old, has_id=has_id)
    report(placed("9001", number="#9001", placed_at=NEW.isoformat()))
    assert load(old, has_id=has_id) == (0 if file_first else 1)
    assert buyers() == [("#9001", ANN), ("9001", BOB)]


def states():
    db.session.commit()
    return {each.number: each.state for each in db.session.query(Order)}


def test_an_event_reaches_a_loaded_order_by_its_number_alone(mail):
    make_source()
    make_rule(trigger="shipment.created")
    load(*(order(number) for number in "1234"))
    results = report(
        event("order.cancelled", "1"),
        event("shipment.created", "2", shipment={"id": "S1"}),
        shipped("3", "a line of the shop's"),
        placed("5", replaces="4"),
    )
    assert [each.outcome for each in results] == ["stored", "stored", "waiting", "stored"]
    assert states() == {"1": "cancelled", "2": "open", "3": "open", "4": "replaced", "5": "open"}
    send()
    report(placed("1"), placed("2"), event("shipment.created", "2", shipment={"id": "S1"}))
    send()
    assert (states()["1"], len(states()), [each.subject for each in mail.received]) == ("cancelled", 5, ["Order 2"])


def test_a_cancellation_by_number_stops_a_loaded_orders_waiting_email(app):
    make_source()
    make_rule(trigger="invoice.created")
    load(order("1"))
    report(event("invoice.created", "1"))
    report(event("order.cancelled", "1"))
    assert [each.status for each in emails()] == ["cancelled"]


@pytest.mark.parametrize("together", [False, True])
def test_an_event_waits_for_its_own_order_where_the_shops_ids_are_no_numbers(app, together):
    make_source()
    make_rule(trigger="invoice.created")
    load(order("1501", email=BOB))
    events = [placed("1500", number="2001"), event("invoice.created", "1501")]
    for batch in [events] if together else [[each] for each in events]:
        report(*batch)
    report(placed("1501", number="2002"))
    assert [each.recipient for each in emails()] == [ANN]


def test_an_export_shows_a_loaded_orders_number_for_its_id(app):
    make_source()
    load(order("1501"))
    assert [each["shop_id"] for each in all_held_on(ANN)["orders"]] == ["1501"]
