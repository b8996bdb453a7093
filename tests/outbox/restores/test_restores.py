"""The pause after a restore, and what ending it does to each email."""

from datetime import timedelta

import pytest
from sqlalchemy import select, update

from pm import clock
from pm.accounts.models import AuditEntry
from pm.extensions.database import connection, db
from pm.health.daily_report import due_day
from pm.health.metrics import Metrics
from pm.intake.events import take_events
from pm.orders.schema import PlatformEvent
from pm.outbox.by_hand.changes import resend
from pm.outbox.history.models import LedgerEntry
from pm.outbox.models import Email
from pm.outbox.restores.models import DatabaseIdentity, Restore
from pm.outbox.restores.pause import RestoreEvidence, current_pause
from pm.rules.models import ONCE
from pm.stores.lookup import source_named
from tests.support.admin import make_user
from tests.support.builders import (
    ago,
    change_emails,
    emails,
    make_rule,
    make_source,
    placed,
    report,
    saved,
    send,
    set_settings,
    shipped,
    the_email,
)
from tests.support.commands import pm
from tests.support.mailings import confirmed, counted, queued, walked


def pause():
    connection().execute(update(DatabaseIdentity).values(paused_at=clock.now(), sign=RestoreEvidence.COUNTER_AHEAD))
    db.session.commit()


def buy(name, **values):
    report(placed(name, email=f"{name}@example.com", **values))


def statuses():
    return {email.recipient.partition("@")[0]: email.status for email in emails()}


def test_what_was_due_is_in_doubt_and_the_rest_goes_on(mail):
    make_rule()
    make_rule("later", "LATER", delay_minutes=60)
    buy("due")
    report(placed("later", "LATER", email="later@example.com"))
    pause()
    buy("new")
    send()
    assert mail.received == []
    assert "now Failed: 1." in pm("resume", "--restored").stderr
    send()
    assert statuses() == {"due": "failed", "later": "pending", "new": "sent"}
    assert "may have been delivered" in emails()[0].error


def test_a_trigger_dated_by_then_is_in_doubt_whenever_it_arrives(mail):
    make_rule()
    pause()
    buy("during", placed_at=ago(hours=2))
    buy("since", placed_at=ago(minutes=30))
    pm("resume", "--restored", "--until", ago(hours=1).isoformat())
    buy("after", placed_at=ago(hours=2))
    buy("undated")
    assert statuses() == {"during": "failed", "since": "pending", "after": "failed", "undated": "pending"}


def test_a_shipment_goes_by_its_own_date_and_not_by_its_orders(mail):
    make_rule(trigger="shipment.created")
    make_source(connected_at=ago(days=9))
    pm("resume", "--restored", "--until", ago(hours=1).isoformat())
    for name, at in (("before", ago(hours=2)), ("after", ago(minutes=5)), ("undated", None)):
        buy(name, placed_at=ago(days=2))
        take_events(source_named("shop"), [PlatformEvent.model_validate(shipped(name, "1") | {"occurred_at": at})])
    assert statuses() == {"before": "failed", "after": "pending", "undated": "pending"}


@pytest.mark.parametrize("trigger", ["order.placed", "invoice.created", "shipment.created"])
def test_an_api_event_without_a_date_of_its_own_goes_by_the_updated_at_that_it_carries(mail, trigger):
    make_rule(trigger=trigger)
    pm("resume", "--restored", "--until", ago(hours=1).isoformat())
    for name, at in (("before", ago(hours=2)), ("after", ago(minutes=5)), ("undated", None)):
        event = placed(name, email=f"{name}@example.com", updated_at=at)
        report(event | {"type": trigger, "invoice": {"id": "1"}, "shipment": {"id": "1"}})
    assert statuses() == {"before": "failed", "after": "pending", "undated": "pending"}


def test_an_email_that_slipped_past_the_resume_is_caught_when_claimed(mail):
    make_rule()
    buy("slipped", placed_at=ago(hours=2))
    buy("new")
    saved(Restore(until=ago(hours=1)))
    send()
    assert statuses() == {"slipped": "failed", "new": "sent"}


def test_the_doubt_counts_as_received_once_and_only_resend_sends_it(mail):
    rule = make_rule(repeat_days=ONCE)
    report(placed("1", placed_at=ago(hours=2)))
    pm("resume", "--restored", "--until", ago(hours=1).isoformat())
    pm("resume", "--restored")
    assert connection().scalar(select(LedgerEntry.receipts)) == 1
    assert counted(rule).tally == {"received": 1}
    report(placed("2"))
    send()
    assert [email.status for email in emails()] == ["failed", "cancelled"]
    resend(Email.status == "failed")
    send()
    assert mail.recipients == ["ann@example.com"]


def test_a_mailing_that_was_being_queued_is_in_doubt_and_a_new_one_goes(mail):
    buy("ann")
    mailing = confirmed(make_rule())
    pause()
    pm("resume", "--restored")
    walked(mailing)
    assert the_email().status == "failed"
    queued(make_rule("another"))
    send()
    assert [email.status for email in emails()] == ["failed", "sent"]


def test_an_email_that_is_being_handed_over_is_left_to_its_worker(mail):
    make_rule()
    buy("ann")
    change_emails(token="t", marked_at=clock.now(), lease_until=clock.now() + timedelta(minutes=1))
    pm("resume", "--restored")
    assert the_email().status == "pending"


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "either --moved or --restored"),
        ("--moved --restored", 2, "either --moved or --restored"),
        ("--moved --until 2026-01-01", 2, "goes with --restored"),
        ("--restored --until yesterday", 2, "Write it as"),
        ("--restored --until 0001-01-01", 2, "Write it as"),
        ("--restored --until 2999-01-01T00:00Z", 1, "a time that has passed"),
    ],
)
def test_a_wrong_command_leaves_the_pause(app, arguments, status, words):
    pause()
    assert words in pm("resume", *arguments.split(), status=status).stderr
    assert current_pause()


@pytest.mark.one_database
def test_the_log_the_doctor_and_the_metrics_tell_of_the_pause(mail, caplog, monkeypatch):
    monkeypatch.setattr("pm.health.daily_report.HOUR", 0)
    set_settings(digest_recipient="owner@example.com")
    assert due_day()
    connection().execute(update(DatabaseIdentity).values(identity="another"))
    assert "Sending is paused" in pm("doctor", status=1).stdout
    send()
    assert caplog.text.count("Sending is paused") == 1
    (banners,) = (metric for metric in Metrics().collect() if metric.name == "pm_banners")
    assert {sample.labels["topic"]: sample.value for sample in banners.samples}["restore"] == 1
    assert not due_day()


def test_the_admin_sees_the_counts_and_ends_the_pause_once(admin, mail):
    make_rule()
    buy("due")
    pause()
    buy("new")
    assert admin.get("/").html.css_first(".banner[data-topic=restore] a").attrs["href"] == "/resume"
    assert "May have been delivered 1 Other Pending emails 1" in admin.get("/resume").words
    assert "Emails that will be sent: 2." in admin.submit("/resume/moved").words
    assert (
        "may have been delivered: 1. Emails that will be sent: 1." in admin.submit("/resume/restored", until="").words
    )
    assert "a time that has passed" in admin.submit("/resume/restored", until="2999-01-01T00:00", confirmed="yes").words
    assert current_pause()
    admin.submit("/resume/restored", until="", confirmed="yes")
    assert "Sending is not paused" in admin.submit("/resume/restored", until="", confirmed="yes").words
    assert statuses() == {"due": "failed", "new": "pending"}
    entry = db.session.scalars(select(AuditEntry).filter_by(action="resumed after a restore")).one()
    assert (entry.actor, entry.details["in_doubt"]) == (admin.user.email, 1)


@pytest.mark.one_database
def test_the_admins_time_is_in_their_own_zone(admin):
    pause()
    admin.sign_in(make_user(timezone="Europe/Berlin"))
    admin.submit("/resume/restored", until="2026-01-01T12:00", confirmed="yes")
    assert db.session.scalar(select(Restore.until)).isoformat() == "2026-01-01T11:00:00+00:00"


@pytest.mark.one_database
def test_after_a_move_everything_goes_on(admin, mail):
    make_rule()
    buy("due")
    pause()
    admin.submit("/resume/moved", confirmed="yes")
    send()
    assert statuses() == {"due": "sent"}
    assert "not paused" in pm("resume", "--moved").stderr
