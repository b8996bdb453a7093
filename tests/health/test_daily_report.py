from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pytest
import time_machine

from pm.extensions.database import db
from pm.jobs.background_tasks import BACKGROUND_TASKS
from pm.jobs.standalone import task_tick
from pm.rules.ruleset import RuleSet
from pm.stores.lookup import find_store
from pm.stores.models import Store
from tests.support.builders import ago, change_emails, make_rule, placed, report, send, set_settings
from tests.support.commands import pm
from tests.support.mail import HANG_UP

daily_report = BACKGROUND_TASKS["digest"]

OWNER = "owner@example.com"


@pytest.fixture
def time(mail):
    with time_machine.travel(datetime(2026, 6, 1, 8, tzinfo=UTC)) as traveller:
        set_settings(digest_recipient=OWNER)
        make_rule()
        yield traveller


def fail(number):
    report(placed(number, email="ann lee"))


def reports(mail):
    task_tick()
    return [each.text for each in mail.received if each.recipients == [OWNER]]


@pytest.mark.one_database
def test_a_day_on_which_nothing_is_wrong_brings_no_report_even_in_test_mode(mail, time):
    set_settings(test_mode="on", test_mode_recipient="qa@example.com")
    report(placed())
    send()
    assert reports(mail) == []
    assert daily_report.due() == []


@pytest.mark.one_database
def test_without_a_recipient_there_is_no_report(mail, time):
    set_settings(digest_recipient="")
    fail("1")
    assert daily_report.due() == []


@pytest.mark.one_database
def test_failures_are_counted_by_cause_and_no_buyer_is_named(mail, time):
    mail.on["RCPT"] = lambda address: None if address == OWNER else f"550 5.1.1 <{address}> unknown"
    report(placed("1"))
    send()
    fail("2")
    fail("3")
    (text,) = reports(mail)
    assert "3 emails failed." in text
    assert "2 × The email address is not valid\n\n1 × The mail server refused the mailbox permanently\n" in text
    assert "/log?status=failed" in text
    assert "ann" not in text


def test_each_failure_is_told_once_and_a_day_has_one_report(mail, time):
    fail("1")
    assert len(reports(mail)) == 1
    fail("2")
    assert len(reports(mail)) == 1
    time.shift(timedelta(days=1))
    assert "1 email failed." in reports(mail)[1]
    time.shift(timedelta(days=1))
    assert len(reports(mail)) == 2


def test_workers_that_start_together_send_one_report(app, mail, time):
    fail("1")
    (day,), together = daily_report.due(), Barrier(4)

    def work(_number):
        with app.app_context():
            together.wait()
            daily_report.step(day)

    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, range(4)))
    assert mail.recipients == [OWNER]


@pytest.mark.one_database
def test_the_report_waits_for_seven_in_the_default_stores_time_zone(mail, time):
    db.session.get(Store, find_store("default").id).timezone = "America/New_York"
    fail("1")
    time.move_to(datetime(2026, 6, 1, 10, 59, tzinfo=UTC))
    assert not reports(mail)
    time.shift(timedelta(minutes=1))
    assert reports(mail)


@pytest.mark.one_database
def test_stuck_emails_are_reported_with_what_holds_them(mail, time):
    report(placed())
    change_emails(scheduled_at=ago(minutes=61), bulk=True)
    set_settings(test_mode="on")
    (text,) = reports(mail)
    assert "1 email has been due for over an hour." in text
    assert "Emails wait until you enter its recipient" in text


@pytest.mark.one_database
def test_a_mailing_that_waits_only_for_the_pace_is_not_stuck(mail, time):
    report(placed())
    change_emails(scheduled_at=ago(hours=5), bulk=True)
    assert reports(mail) == []


@pytest.mark.one_database
def test_an_error_in_matching_is_reported_once(mail, time, monkeypatch):
    monkeypatch.setattr(RuleSet, "match", lambda *_: 1 / 0)
    report(placed())
    assert "Matching failed for 1 recent order." in reports(mail)[0]
    time.shift(timedelta(days=1))
    assert len(reports(mail)) == 1


def test_a_refused_report_is_tried_again_after_a_quarter_of_an_hour(mail, time):
    fail("1")
    mail.on["DATA"] = "451 Later"
    assert not reports(mail)
    mail.on.clear()
    assert not reports(mail)
    time.shift(timedelta(minutes=15))
    assert len(reports(mail)) == 1
    assert daily_report.due() == []


@pytest.mark.one_database
def test_a_report_that_may_have_arrived_is_not_sent_again_that_day(mail, time):
    fail("1")
    mail.on["DATA"] = HANG_UP
    reports(mail)
    time.shift(timedelta(hours=1))
    assert len(reports(mail)) == 1


@pytest.mark.one_database
def test_a_first_report_to_a_mailbox_that_is_gone_is_made_up_for_the_next_day_and_no_sooner(mail, time):
    fail("1")
    mail.on["RCPT"] = "550 5.1.1 Unknown"
    reports(mail)
    mail.on.clear()
    time.shift(timedelta(hours=1))
    assert not reports(mail)
    time.shift(timedelta(hours=23))
    assert "1 email failed." in reports(mail)[0]


@pytest.mark.one_database
@pytest.mark.parametrize("code", ["550 5.1.1", "450 4.2.0"])
def test_a_refused_report_logs_the_reply_without_the_address(mail, time, caplog, code):
    fail("1")
    mail.on["RCPT"] = lambda address: f"{code} <{address}> refused"
    reports(mail)
    assert f"{code} <[address]> refused" in caplog.text


@pytest.mark.one_database
def test_a_restored_backup_reports_to_the_forced_test_recipient(mail, time, configure):
    configure(test_mode_recipient="dev@example.com")
    fail("1")
    task_tick()
    assert mail.recipients == ["dev@example.com"]


@pytest.mark.one_database
def test_a_source_that_has_gone_quiet_is_reported_and_pm_doctor_says_the_same(mail, time):
    report(*(placed(str(number), "OTHER") for number in range(5)))
    time.shift(timedelta(days=1, minutes=1))
    assert "The source shop has gone quiet." in reports(mail)[0]
    assert "The source shop has gone quiet." in pm("doctor", status=1).stdout
