from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import select

from pm import clock
from pm.extensions import paging
from pm.extensions.database import db
from pm.mailings.models import MailingBuyer
from pm.mailings.report import progress, report_rows
from pm.orders.models import Order
from pm.privacy.actions import erase
from pm.privacy.export import all_held_on
from pm.sending.missing_documents import resend_waiting
from tests.support.builders import (
    ago,
    change_emails,
    emails,
    make_document,
    make_rule,
    make_store,
    placed,
    report,
    send,
    set_settings,
)
from tests.support.commands import pm
from tests.support.mailings import counted, queued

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
    for days, kept in ((731, ["1", "2"]), (3_652, ["1", "2"]), (3_654, ["1"])):
        with time_machine.travel(clock.now() + timedelta(days=days)):
            pm("prune")
        assert db.session.scalars(select(Order.number).order_by(Order.id)).all() == kept


def prune_after(days):
    with time_machine.travel(clock.now() + timedelta(days=days)):
        pm("prune")


def test_a_mailings_emails_stay_as_long_as_the_log_or_the_proof_whichever_is_longer(mail):
    set_settings(make_store("de"), proof_retention_days=10)
    report(placed("1"), placed("2", store="de"))
    queued(make_rule())
    send()
    for days, kept in ((89, ["1", "2"]), (91, ["1"])):
        prune_after(days)
        assert sorted(email.order.number for email in emails()) == kept


@pytest.mark.parametrize(("days_in_de", "kept_at_last"), [(200, 0), (0, 1)])
def test_a_mailings_list_stays_while_any_store_would_keep_its_emails_and_an_abandoned_one_for_a_day(
    mail, days_in_de, kept_at_last
):
    set_settings(proof_retention_days=10)
    set_settings(make_store("de"), proof_retention_days=days_in_de)
    report(placed())
    queued(rule := make_rule())
    send()
    counted(rule)
    for days, kept in ((0, 2), (199, 1), (201, kept_at_last)):
        prune_after(days)
        assert len(db.session.scalars(select(MailingBuyer)).all()) == kept


def test_a_mailings_list_stays_while_one_of_its_emails_waits():
    report(placed())
    queued(make_rule())
    prune_after(4_000)
    assert db.session.scalars(select(MailingBuyer.decision)).all() == ["mailed"]


def test_an_old_mailings_buyer_is_exported_and_erased_and_its_figures_hold(mail):
    mail.on["RCPT"] = {"bob@example.com": "550 5.1.1 No bob@example.com"}.get
    report(placed("1"), placed("2", email="bob@example.com"))
    mailing = queued(make_rule())
    send()
    prune_after(1_000)
    assert len(all_held_on("bob@example.com")["emails"]) == 1
    erase("bob@example.com")
    assert "bob" not in str(list(report_rows(mailing.id)))
    assert progress(mailing) == {"reached": 1, "not reached": 1}


def test_emails_that_wait_for_a_document_stay_with_all_their_orders_and_go_once_it_is_there(mail):
    set_settings(order_retention_days=30, proof_retention_days=30)
    report(placed("1"), placed("2", "SOLV-10"))
    queued(make_rule(document_kinds=["safety"]))
    report(placed("3", email="bob@example.com"))
    send()
    prune_after(4_000)
    assert db.session.scalars(select(Order.number).order_by(Order.id)).all() == ["1", "2", "3"]
    make_document()
    assert resend_waiting() == 2
    send()
    assert len(mail.received) == 2
