import logging
from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import select

from pm import clock
from pm.extensions.database import db
from pm.intake.events import take_events
from pm.matching.conditions import CustomerGroupCondition
from pm.matching.index import PatternIndex
from pm.orders.models import Order, OrderEvent
from pm.orders.schema import PlatformEvent
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend_to
from pm.retention.pruning import prune
from tests.support.builders import (
    ago,
    change_emails,
    emails,
    event,
    line,
    make_rule,
    make_source,
    make_store,
    order,
    placed,
    report,
    set_settings,
    shipped,
    the_email,
)

pytestmark = pytest.mark.usefixtures("app")
TEN, FIVE_PAST = "2026-12-01T10:00:00Z", "2026-12-01T10:05:00Z"


def updated(*args, **values):
    return event("order.updated", order(*args, **values))


def queued(*events, **options):
    return [code for result in report(*events, **options) for code in result.queued]


def the_order():
    return db.session.scalars(select(Order)).one()


def test_each_matching_rule_gets_one_email_with_its_delay_and_a_snapshot():
    make_rule("solvents", delay_minutes=90)
    make_rule("saws", "SAW-*")
    assert queued(placed("1", "SOLV-5", "NAIL", "SOLV-9")) == ["solvents"]
    email = the_email()
    assert (email.status, email.recipient) == ("pending", "ann@example.com")
    assert [item["sku"] for item in email.items] == ["SOLV-5", "SOLV-9"]
    assert abs(email.scheduled_at - email.created_at - timedelta(minutes=90)) < timedelta(seconds=5)


def test_a_rule_keeps_to_its_stores_its_groups_and_its_switches():
    german = make_store("de")
    make_rule("german", store_ids=[german.id])
    make_rule("trade", customer_groups=["Trade"])
    make_rule("off", active=False)
    make_rule("block-only", sends_email=False, shows_block=True)
    assert queued(placed("1")) == []
    assert queued(placed("2", store="de", customer_group="trade")) == ["german", "trade"]


def test_each_trigger_fires_its_own_rules_and_a_shipment_only_for_its_lines():
    for code, trigger in {"placed": "order.placed", "invoiced": "invoice.created", "sent": "shipment.created"}.items():
        make_rule(code, trigger=trigger)
    assert queued(placed("1", "NAIL", "SOLV-5", "SOLV-9")) == ["placed"]
    assert queued(event("invoice.created", "1")) == ["invoiced"]
    assert queued(shipped("1", "1")) == []
    assert queued(shipped("1", "2", id="S2")) == ["sent"]
    assert queued(shipped("1", "3", id="S3")) == []
    assert [item["sku"] for item in emails()[-1].items] == ["SOLV-5"]


def test_a_repeat_changes_nothing_and_cannot_fire_a_newer_rule():
    make_rule()
    report(placed(), placed())
    make_rule("newer")
    assert queued(placed()) == []
    assert len(emails()) == 1


@pytest.mark.parametrize("days", [100, 4_000], ids=["its email", "its order too"])
def test_an_order_replayed_after_pruning_sends_nothing(days):
    make_rule(trigger="shipment.created")
    report(placed(), shipped("1001", "1"))
    change_emails(status="sent", finished_at=clock.now())
    with time_machine.travel(clock.now() + timedelta(days=days)):
        list(prune())
        assert queued(placed(), shipped("1001", "1"), shipped("1001", "1", id="S2")) == []
    assert emails() == []


def test_the_same_id_in_two_sources_is_two_orders():
    make_rule()
    assert queued(placed()) == queued(placed(), source="other") == ["solvents"]


def test_an_event_waits_for_its_order_and_then_each_rule_fires_once():
    make_rule("invoiced", trigger="invoice.created")
    make_rule("placed")
    assert report(event("invoice.created", "1001"))[0].outcome == "waiting"
    assert sorted(queued(placed())) == ["invoiced", "placed"]
    assert queued(event("invoice.created", "1001"), placed()) == []


def test_an_event_waits_for_thirty_days_and_then_shows_as_expired():
    make_rule(trigger="invoice.created")
    report(event("invoice.created", "1"), event("invoice.created", "2"), event("invoice.created", "3"))
    with time_machine.travel(clock.now() + timedelta(days=29)):
        assert queued(placed("1")) == ["solvents"]
    with time_machine.travel(clock.now() + timedelta(days=31)):
        assert queued(placed("2")) == []
        list(prune())
    invoices = select(OrderEvent.outcome).filter_by(type="invoice.created").order_by(OrderEvent.external_id)
    assert db.session.scalars(invoices).all() == ["counted", "expired", "expired"]


@pytest.mark.parametrize("placed_snapshot", [{}, {"updated_at": TEN}])
def test_an_order_placed_after_its_update_fires_on_the_newer_snapshot(placed_snapshot):
    make_rule()
    report(updated("1", "SOLV-9", email="new@example.com", updated_at=FIVE_PAST))
    (result,) = report(placed("1", "NAIL", **placed_snapshot))
    assert (result.outcome, result.queued) == ("stale", ["solvents"])
    assert (the_email().recipient, the_email().items[0]["sku"]) == ("new@example.com", "SOLV-9")


def test_of_two_snapshots_of_the_same_time_the_later_arrival_wins():
    report(updated(email="first@example.com", updated_at=TEN), updated(email="second@example.com", updated_at=TEN))
    assert the_order().email == "second@example.com"


@pytest.mark.parametrize("closing", ["order.cancelled", "order.refunded"])
def test_a_closed_order_stays_closed_and_queues_nothing(closing):
    make_rule()
    report(event(closing, "1001"))
    assert queued(placed(updated_at=TEN), updated(updated_at="2030-01-01T00:00:00Z")) == []
    assert the_order().state == closing.removeprefix("order.")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (event("order.cancelled", "1"), "The order was cancelled"),
        (event("order.refunded", "1"), "The order was fully refunded"),
        (updated("1", lines=[line(qty_refunded=1), line("NAIL", "2")]), reasons.LINES_GONE),
        (updated("1", lines=[line("NAIL", "2")]), reasons.LINES_GONE),
    ],
)
def test_a_waiting_email_is_cancelled_with_the_reason(change, reason):
    make_rule(delay_minutes=60)
    report(placed("1", "SOLV-5", "NAIL"))
    report(change)
    assert (the_email().status, the_email().error) == ("cancelled", reason)


def test_a_platforms_event_from_before_the_source_was_connected_triggers_nothing():
    make_rule()
    source = make_source("magento", "magento")
    old, new = (PlatformEvent(**placed(id), occurred_at=at) for id, at in (("1", ago(days=400)), ("2", clock.now())))
    assert [result.queued for result in take_events(source, [old, new])] == [[], ["solvents"]]
    assert len(db.session.scalars(select(Order)).all()) == 2


def test_an_api_event_triggers_however_old_it_is():
    make_rule()
    assert queued(placed(placed_at="2020-01-01T00:00:00Z")) == ["solvents"]


@pytest.mark.parametrize(("address", "reason"), [("", reasons.NO_ADDRESS), ("ann@", reasons.INVALID_ADDRESS)])
def test_an_order_without_a_usable_address_gets_a_failed_email(address, reason):
    make_rule()
    report(placed(email=address))
    assert (the_email().status, the_email().error) == ("failed", reason)


def test_a_newer_address_replaces_that_of_waiting_emails_unless_an_admin_corrected_it():
    make_rule("one", delay_minutes=60)
    make_rule("two", delay_minutes=60)
    report(placed())
    resend_to(emails()[1], "corrected@example.com")
    report(updated(email="moved@example.com"))
    assert [email.recipient for email in emails()] == ["moved@example.com", "corrected@example.com"]


def test_a_store_that_is_switched_off_stores_orders_and_queues_nothing():
    make_rule()
    set_settings(enabled="off")
    assert queued(placed()) == []
    assert the_order().number == "1001"


def test_a_matching_error_is_logged_and_kept_and_the_other_lines_and_rules_still_queue(monkeypatch, caplog):
    find = PatternIndex.find
    monkeypatch.setattr(PatternIndex, "find", lambda index, sku: 1 / 0 if sku == "SOLV-BAD" else find(index, sku))
    monkeypatch.setattr(CustomerGroupCondition, "select", lambda groups, _, lines: {}[0] if groups.names else lines)
    make_rule("bad", customer_groups=["trade"])
    make_rule("good")
    assert queued(placed("1", "SOLV-BAD", "SOLV-5")) == ["good"]
    assert [item["sku"] for item in the_email().items] == ["SOLV-5"]
    assert (
        db.session.scalar(select(OrderEvent.error))
        == "line 1: ZeroDivisionError: division by zero\nrule bad: KeyError: 0"
    )
    assert [(record.name, record.levelno) for record in caplog.records] == [("pm.matching", logging.ERROR)] * 2
