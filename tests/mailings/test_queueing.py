"""A mailing's way from the confirmation to the mail server."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from threading import Barrier

import pytest
import time_machine
from sqlalchemy import select

from pm import clock
from pm.accounts.models import AuditEntry
from pm.errors import UserError
from pm.extensions.database import db
from pm.jobs import standalone
from pm.mailings import actions, audience, buyers, forecast, queueing
from pm.mailings.report import progress, report_rows
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend
from pm.outbox.models import Email, Mailing
from pm.outbox.protocol.claiming import claim
from pm.retention.pruning import prune
from pm.setup.actions import delete_rule, delete_store
from pm.webhooks.queue import wanted_events
from tests.support.admin import counting_queries
from tests.support.builders import (
    ago,
    change_emails,
    emails,
    event,
    make_due,
    make_rule,
    make_store,
    make_template,
    order,
    placed,
    report,
    send,
    set_settings,
    shipped,
    the_email,
)
from tests.support.mail import HANG_UP
from tests.support.mailings import confirmed, counted, load, queued, walked

EVERYBODY = [f"buyer{number}@example.com" for number in range(6)]


@pytest.fixture
def rule(app, monkeypatch):
    """It came after six buyers, who take three steps."""
    monkeypatch.setattr(buyers, "ORDERS_PER_STEP", 2)
    report(*(placed(str(id), email=address) for id, address in enumerate(EVERYBODY)))
    return make_rule()


def recipients():
    return sorted(email.recipient for email in emails())


def test_the_task_counts_and_then_queues(rule):
    mailing = actions.plan(rule)
    mailing_id = mailing.id
    db.session.commit()
    standalone.task_tick()
    assert actions.confirm(db.session.get(Mailing, mailing_id), "ann")
    db.session.commit()
    standalone.task_tick()
    assert (recipients(), queueing.unfinished()) == (EVERYBODY, [])


def test_admins_and_workers_who_all_act_at_once_mail_nobody_twice(app, rule):
    first, second = counted(rule).id, counted(rule).id
    db.session.commit()
    start = Barrier(4)

    def confirm_and_queue(mailing_id):
        with app.app_context():
            mailing = db.session.get(Mailing, mailing_id)
            start.wait()
            actions.confirm(mailing, "ann")
            db.session.commit()
            walked(mailing)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(confirm_and_queue, [first, first, second, second]))
    assert recipients() == EVERYBODY
    started = db.session.scalars(select(Mailing.id).where(Mailing.confirmed_at.is_not(None))).all()
    assert len(db.session.scalars(select(AuditEntry).filter_by(kind="mailings")).all()) == len(started)


def test_a_mailing_that_starts_during_a_later_ones_step_queues_nobody_twice(app, rule, monkeypatch):
    first, second = counted(rule), counted(rule)
    assert actions.confirm(first, "ann")
    assert actions.confirm(second, "ann")
    first_id, decide_again = first.id, queueing._decide_again

    def overtaken(*arguments):
        monkeypatch.undo()
        decided = list(decide_again(*arguments))
        with app.app_context():
            walked(db.session.get(Mailing, first_id))
        return decided

    monkeypatch.setattr(queueing, "_decide_again", overtaken)
    walked(second)
    assert recipients() == EVERYBODY


def test_a_crash_half_way_loses_nobody_and_mails_nobody_twice(mail, rule, monkeypatch):
    mailing = confirmed(rule)
    queueing.scan_for(mailing.id, seconds=0)
    insert = queueing.insert_emails
    with monkeypatch.context() as patch:
        patch.setattr(queueing, "insert_emails", lambda new_emails: (insert(new_emails), 1 / 0))
        with pytest.raises(ZeroDivisionError):
            walked(mailing)
    db.session.rollback()
    send()
    assert len(mail.received) == 2

    assert walked(mailing).tally == {"mailed": 6}
    send()
    assert sorted(mail.recipients) == EVERYBODY


def test_a_step_takes_the_same_queries_however_many_buyers_it_has(rule, monkeypatch):
    def queries(chunk):
        monkeypatch.setattr(buyers, "ORDERS_PER_STEP", chunk)
        mailing = confirmed(make_rule(f"rule-{chunk}"))
        with counting_queries() as statements:
            queueing.scan_for(mailing.id, seconds=0)
        return len(statements)

    wanted_events()  # fills the cache, which only the first step would
    assert queries(1) == queries(5)


@pytest.mark.one_database
def test_a_count_is_taken_again_if_the_rule_changed_or_an_hour_has_passed(rule):
    mailing = counted(rule)
    rule.skus = "OTHER"
    db.session.commit()
    assert not actions.confirm(mailing, "ann")
    assert (walked(mailing).tally, mailing.confirmed_at) == ({}, None)

    mailing.counted_at = ago(minutes=61)
    db.session.commit()
    assert not actions.confirm(mailing, "ann")
    assert actions.confirm(walked(mailing), "ann")


@pytest.mark.one_database
def test_a_plan_that_cannot_work_is_refused(rule):
    with pytest.raises(UserError, match="last day"):
        actions.plan(rule, date(2026, 2, 1), date(2026, 1, 1))
    with pytest.raises(UserError, match="attaches documents"):
        actions.plan(rule, outdated=True)
    with pytest.raises(UserError, match="template"):
        actions.plan(make_rule("bare", template_id=None))


def test_a_stop_half_way_cancels_the_rest_and_the_report_names_them_all(mail, rule):
    mailing = confirmed(rule)
    queueing.scan_for(mailing.id, seconds=0)
    send()
    queueing.scan_for(mailing.id, seconds=0)
    assert actions.stop(mailing) == 2
    walked(mailing)
    send()
    assert sorted(mail.recipients) == EVERYBODY[:2]
    missed = [(row[3], row[-1]) for row in report_rows(mailing.id) if row[0] == "not reached"]
    assert sorted(missed) == [(address, reasons.MAILING_STOPPED) for address in EVERYBODY[2:]]
    assert counted(rule).tally == {"received": 2, "mailed": 4}


def test_an_email_that_was_being_sent_at_the_stop_is_not_tried_again_unless_an_admin_resends_it(mail):
    report(placed())
    mailing = queued(make_rule())
    change_emails(marked_at=ago(seconds=1))
    assert actions.stop(mailing) == 0
    change_emails(marked_at=None, attempts=1)
    send()
    assert (the_email().error, mail.received) == (reasons.MAILING_STOPPED, [])
    resend(Email.mailing_id == mailing.id)
    send()
    assert len(mail.received) == 1


@pytest.mark.one_database
def test_deleting_the_rule_ends_the_mailing(rule):
    mailing = confirmed(rule)
    queueing.scan_for(mailing.id, seconds=0)
    delete_rule(rule)
    assert walked(mailing).stopped_at
    assert {email.status for email in emails()} == {"cancelled"}


def test_new_orders_go_first_and_a_mailing_takes_four_fifths_of_the_pace(mail, rule):
    set_settings(batch_size=5)
    assert forecast.time_to_send(6) == timedelta(minutes=2)
    queued(rule)
    assert forecast.time_to_send(3, behind_other_mailings=True) == timedelta(minutes=3)
    report(placed("early", email="early@example.com"))
    assert [each.recipient for each in claim(1, idle=True)] == ["early@example.com"]
    assert len(claim(10, idle=True)) == 4
    db.session.rollback()


def test_a_mailing_leaves_a_fifth_of_the_pace_to_orders_that_come_later(mail, rule):
    set_settings(batch_size=5)
    queued(rule)
    assert len(claim(10, idle=True)) == 4
    report(placed("late", email="late@example.com"))
    assert [each.recipient for each in claim(10, idle=True)] == ["late@example.com"]


@pytest.mark.parametrize("mailing_first", [True, False])
def test_a_mailing_and_the_orders_own_trigger_send_one_message_between_them(mail, mailing_first):
    report(placed())
    queued(make_rule(trigger="shipment.created"))
    if mailing_first:
        send()
    report(shipped("1001", "1"))
    send()
    send()
    assert len(mail.received) == 1
    assert "pending" not in {email.status for email in emails()}


def test_a_waiting_email_drops_the_order_that_is_cancelled_meanwhile(mail):
    report(placed("1", "SOLV-1"), placed("2", "SOLV-2"), placed("3", email="bob@example.com"))
    queued(make_rule(template=make_template(subject="{{ order.number }} {{ items | map: 'sku' | join }}")))
    report(event("order.cancelled", "2"), event("order.cancelled", "3"))
    send()
    assert mail.only.subject == "1 SOLV-1"


def test_a_waiting_email_follows_its_orders_new_address(mail):
    report(placed())
    queued(make_rule())
    report(event("order.updated", order(email="moved@example.com")))
    send()
    assert mail.recipients == ["moved@example.com"]


def test_the_report_says_who_was_not_reached_or_is_in_doubt_and_why(mail, rule):
    mailing = queued(rule)
    mail.on["RCPT"] = {EVERYBODY[0]: "550 5.1.1 No such user", EVERYBODY[1]: "451 Later"}.get
    mail.on["DATA"] = {EVERYBODY[2]: HANG_UP}.get
    send()
    assert progress(mailing) == {"reached": 3, "waiting": 1, "in doubt": 1, "not reached": 1}
    *rows, note = report_rows(mailing.id)
    refused, later, doubtful = sorted(rows, key=lambda row: row[1])
    assert refused[:-1] == ("not reached", "0", "default", EVERYBODY[0], "Ann", "Lee", "SOLV-5")
    assert ("No such user" in refused[-1], later[0], doubtful[0]) == (True, "waiting", "in doubt")
    assert "A bounce after that is not seen" in note[-1]

    set_settings(test_mode="on", test_mode_recipient="test@example.com")
    make_due()
    send()
    assert ("not reached", f"{reasons.DIVERTED}: test@example.com") in [row[::7] for row in report_rows(mailing.id)]

    before = progress(mailing), list(report_rows(mailing.id))
    with time_machine.travel(clock.now() + timedelta(days=3_652)):
        list(prune())
    assert (progress(mailing), list(report_rows(mailing.id))) == before
    with time_machine.travel(clock.now() + timedelta(days=3_654)):
        list(prune())
    assert list(report_rows(mailing.id))[-1][-1] == "Emails that are no longer in the log are left out: 6."


def test_a_confirmed_mailing_keeps_its_buyers_when_the_rule_is_edited(rule):
    report(placed("glue", "GLUE", email="other@example.com"))
    mailing = confirmed(rule)
    rule.skus, rule.customer_groups = "GLUE", ["trade"]
    db.session.commit()
    walked(mailing)
    assert recipients() == EVERYBODY


def test_a_confirmed_mailing_mails_no_other_stores_buyers_when_its_rule_loses_its_only_store(rule):
    store = make_store("de")
    report(placed("de", email="de@example.com", store="de"))
    rule.store_ids = [store.id]
    db.session.commit()
    mailing = confirmed(rule)
    delete_store(store)
    walked(mailing)
    assert [(email.recipient, email.error) for email in emails()] == [("de@example.com", reasons.STORE_DELETED)]


def test_other_buyers_of_the_same_number_are_asked_about_again(rule):
    mailing = counted(rule)
    report(event("order.cancelled", "0"))
    load("new", email="new@example.com")
    actions.confirm(mailing, "ann", seen := mailing.fingerprint)
    assert (walked(mailing).tally, mailing.confirmed_at, emails()) == ({"mailed": 6}, None, [])
    assert not actions.confirm(mailing, "ann", seen)
    assert actions.confirm(mailing, "ann", mailing.fingerprint)
    walked(mailing)
    assert recipients() == [*EVERYBODY[1:], "new@example.com"]


def test_while_it_is_queued_nobody_is_added_and_whoever_drops_out_is_listed(rule):
    mailing = confirmed(rule)
    queueing.scan_for(mailing.id, seconds=0)
    load("new", email="new@example.com")
    report(event("order.cancelled", "4"), event("order.updated", order("5", email="a-moved@example.com")))
    assert walked(mailing).tally == {"mailed": 5, "dropped": 1}
    assert recipients() == ["a-moved@example.com", *EVERYBODY[:4]]
    assert [row[3] for row in audience.rows(mailing) if row[0] == "dropped"] == [EVERYBODY[4]]


@pytest.mark.one_database
def test_a_shorter_count_and_a_discarded_plan_leave_no_buyers_behind(rule):
    mailing = counted(rule)
    report(event("order.cancelled", "0"))
    actions.confirm(mailing, "ann")
    assert len(list(audience.rows(walked(mailing)))) == 5
    actions.discard(number := mailing.id)
    assert audience.read(number, 0, 10) == []


def test_a_mailing_that_an_upgrade_left_half_queued_goes_on(rule):
    mailing = confirmed(rule)
    queueing.scan_for(mailing.id, seconds=0)
    audience.forget(mailing.id)
    mailing.tally, mailing.agreed_fingerprint, mailing.agreed_at = {}, "", None
    db.session.commit()
    walked(mailing)
    assert recipients() == EVERYBODY
