from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import select

from pm import clock
from pm.extensions import paging
from pm.extensions.database import db
from pm.orders.models import Order
from tests.support.builders import ago, change_emails, emails, make_rule, make_store, placed, report, set_settings
from tests.support.commands import pm

pytestmark = pytest.mark.usefixtures("app")


def test_emails_go_by_when_they_finished_and_a_pending_one_never(monkeypatch):
    monkeypatch.setattr(paging, "CHUNK", 2)
    make_rule()
    report(*(placed(id) for id in "12345"))
    change_emails(created_at=ago(days=500), scheduled_at=ago(days=500))
    ends = [("sent", 91), ("failed", 91), ("cancelled", 91), ("sent", 89)]
    for email, (status, days) in zip(emails(), ends, strict=False):
        email.status, email.finished_at = status, ago(days=days)
    assert "Deleted 3 emails, 0 orders" in pm("prune").stderr
    assert [email.status for email in emails()] == ["sent", "pending"]


def test_each_store_has_its_own_retention_and_zero_keeps_everything():
    set_settings(make_store("de"), log_retention_days=0)
    make_rule()
    report(placed("1"), placed("2", store="de"))
    change_emails(status="sent", finished_at=ago(days=4_000))
    pm("prune")
    assert [email.order.number for email in emails()] == ["2"]


def test_an_old_order_goes_once_it_has_no_email_left():
    make_rule()
    report(placed("1"), placed("2", "NAIL"))
    for days, kept in ((729, ["1", "2"]), (731, ["1"])):
        with time_machine.travel(clock.now() + timedelta(days=days)):
            pm("prune")
        assert db.session.scalars(select(Order.number).order_by(Order.id)).all() == kept
