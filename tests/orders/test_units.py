"""Lots and serial numbers that come with shipments."""

import json
from pathlib import Path
from runpy import run_path

import pytest
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select

from pm.extensions.database import connection, db
from pm.matching.attributes import attribute_values
from pm.orders.models import LotKey, Order, OrderEvent
from pm.outbox.erasure import erase_orders
from pm.outbox.history.log import orders_found_by
from pm.privacy.export import all_held_on
from tests.support.builders import event, line, make_rule, order, placed, report, shipped, the_email
from tests.support.shops import orders


def shipment(*attributes, id="S1", qty=1):
    return shipped("1001", id=id, lines=[{"line_id": "1", "qty": qty, "attributes": each} for each in attributes])


def values():
    first = orders()[0].lines[0]
    return attribute_values(first.attributes, first.unit_attributes)


def found_by(text):
    return db.session.scalars(select(Order.number).where(orders_found_by(text, most=10))).all()


@pytest.mark.parametrize("turn", [0, 1, 2])
def test_a_line_shipped_from_two_lots_has_both_in_whatever_order_they_come(app, turn):
    events = [placed(), shipment({"lot": "L1"}), shipment({"Lot": "L2", "serial": ["A", 7]}, id="S2")]
    for each in events[turn:] + events[:turn]:
        report(each)
    report(event("order.updated", order()))
    assert values() == {"lot": ["L1", "L2"], "serial": ["A", "7"]}
    assert (found_by("l2"), found_by("L"), found_by("L3")) == (["1001"], ["1001"], [])


@pytest.mark.one_database
def test_the_email_of_a_shipment_adds_up_a_line_that_it_lists_twice(app):
    make_rule(trigger="shipment.created")
    report(placed(lines=[line(qty=5)]), shipment({"lot": "L1"}, {"lot": "L2"}, qty=2))
    assert [(item["qty"], item["attributes"]) for item in the_email().items] == [(4, {"lot": "L1, L2"})]


@pytest.mark.one_database
@pytest.mark.parametrize("first", [shipped("1001", "1"), shipped("1001", lines=None), shipment({"lot": "L1"})])
def test_a_later_report_of_a_shipment_adds_its_lots(app, first):
    for each in (placed(), first, shipment({"lot": "L1", "serial": "A"}), first):
        report(each)
    assert values() == {"lot": ["L1"], "serial": ["A"]}


@pytest.mark.one_database
@pytest.mark.parametrize("attributes", ["L1", ["L1"], {"lot": {"id": 1}}, {"lot": " "}, {"lot": True}, None])
def test_malformed_attributes_do_not_refuse_their_shipment(app, attributes):
    assert [each.outcome for each in report(placed(), shipment(attributes))] == ["stored", "stored"]
    assert values() == {}


@pytest.mark.one_database
def test_of_a_lines_own_attributes_only_lots_and_serial_numbers_find_it(app):
    report(placed(lines=[line(attributes={"_serial_number": "X1\nX2", "Lot no.": "Y1", "Pilot": "Z1"})]))
    assert [found_by(text) for text in ("x2", "Y1", "Z1")] == [["1001"], ["1001"], []]
    report(event("order.updated", order()))
    assert found_by("x2") == []


def test_the_upgrade_gives_stored_orders_the_keys_that_intake_would(app):
    report(placed(lines=[line(attributes={"Serial": "X1\nX2", "Pilot": "Z1"}), line(id="2")]), placed("plain"))
    migration = run_path(Path(__file__).parents[2] / "migrations/versions/0019_order_facts.py")
    with Operations.context(MigrationContext.configure(connection())):
        keys = [(row["order_id"], row["key"]) for row in migration["keys_of_stored_orders"](0)]
    assert sorted(keys) == [(orders()[0].id, "x1"), (orders()[0].id, "x2")]
    assert sorted(keys) == sorted(map(tuple, db.session.execute(select(LotKey.order_id, LotKey.key))))


def test_export_and_erasure_cover_the_phone_the_address_and_serial_numbers(app):
    buyer = {"email": "ann@example.com", "phone": "555-0100", "address": ["1 Elm Road"], "accepts_marketing": True}
    events = placed(customer=buyer, country="DE"), shipment({"serial": "PP24-7"})
    report(*events)
    (held,) = all_held_on("ann@example.com")["orders"]
    assert (held["phone"], held["address"], held["country"]) == ("555-0100", ["1 Elm Road"], "DE")
    assert "PP24-7" in json.dumps(held["lines"])

    erase_orders(orders()[0].source_id, ["1001"])
    report(*events, shipment({"serial": "PP24-8"}, id="S2"))
    (stored,) = orders()
    assert (stored.phone, stored.address, stored.accepts_marketing, values()) == (None, [], None, {})
    assert db.session.scalars(select(LotKey)).all() == []
    assert "PP24" not in str(db.session.scalars(select(OrderEvent.details)).all())
