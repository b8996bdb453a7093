from datetime import UTC, datetime

import pytest
import time_machine
from sqlalchemy import event, update

from pm.extensions.database import db
from pm.outbox.models import Attempt, Email
from pm.stores.lookup import find_store
from tests.support.admin import queries_for, words_of
from tests.support.builders import ago, change_emails, emails, make_rule, make_source, placed, report, send


def tile(page, name):
    return [words_of(line) for line in page.html.css(f"#{name} p")]


def days_with_mail(page):
    rows = ([words_of(cell) for cell in row.css("td")] for row in page.html.css("details tbody tr"))
    return [row for row in rows if row[1:] != ["0", "0"]]


def steps_left(page):
    return [words_of(step) for step in page.html.css(".checklist li:not(.done) h3")]


def finish(email, status, at):
    db.session.execute(update(Email).filter_by(id=email.id).values(status=status, finished_at=at))
    if status == "sent":
        db.session.add(Attempt(email_id=email.id, at=at, result="accepted", recipient=email.recipient, reply="250"))


@pytest.mark.one_database
def test_a_new_installation_lists_every_step_and_says_what_will_show(admin):
    page = admin.get("/")
    assert len(steps_left(page)) == 6
    assert "No emails in the last 30 days" in page.words
    assert page.html.css_first(".checklist a").attrs["href"] == "/settings/mail-server"


def test_the_checklist_follows_the_set_up_and_goes_once_it_is_done(admin, mail):
    assert steps_left(admin.get("/")) == ["Connect your shop", "Get a first order", "Name your store", "Write a rule"]
    make_source()
    make_rule()
    find_store("default").name = "Ann's tools"
    assert steps_left(admin.get("/")) == ["Get a first order"]
    report(placed())
    assert not admin.get("/").html.css(".checklist")


def test_the_tiles_count_what_was_sent_what_failed_and_what_waits(admin, mail):
    make_rule()
    make_rule("later", "LATE", delay_minutes=60)
    report(placed("1"), placed("2"), placed("3", email="nonsense"))
    send()
    report(placed("4"))
    change_emails(scheduled_at=ago(minutes=12))
    report(placed("5"), placed("6", "LATE"))

    page = admin.get("/")
    assert (tile(page, "sent")[0], tile(page, "failed")[0], tile(page, "age")[0]) == ("2", "1", "12 minutes")
    assert tile(page, "due") == ["2", "Scheduled for later: 1"]


@time_machine.travel(datetime(2026, 10, 27, 12, tzinfo=UTC))
def test_the_chart_counts_by_the_users_days_across_a_change_of_the_clocks(sign_in):
    make_rule()
    report(*(placed(str(number)) for number in range(5)))
    first, second, third, cancelled, old = emails()
    finish(first, "sent", datetime(2026, 10, 24, 22, 0, tzinfo=UTC))
    finish(second, "failed", datetime(2026, 10, 25, 22, 59, tzinfo=UTC))
    finish(third, "sent", datetime(2026, 10, 25, 23, 0, tzinfo=UTC))
    finish(cancelled, "cancelled", ago(hours=1))
    finish(old, "sent", ago(days=31))

    assert days_with_mail(sign_in(timezone="Europe/Berlin").get("/")) == [["Oct 25", "1", "1"], ["Oct 26", "1", "0"]]


@pytest.mark.one_database
def test_without_any_permission_the_overview_gives_counts_and_no_buyer_or_link(sign_in):
    make_rule()
    report(placed())
    page = sign_in(permissions=[]).get("/")
    assert tile(page, "due")[0] == "1"
    assert "ann@" not in page.text
    assert not page.html.css("main a, main form")


@pytest.mark.one_database
def test_the_overviews_queries_do_not_grow_with_the_log(admin, mail):
    make_rule()
    report(placed())
    few = queries_for(admin, "/")
    report(*(placed(str(number)) for number in range(150)))
    assert queries_for(admin, "/") == few


@pytest.mark.one_database
def test_the_overview_and_its_banners_count_emails_in_the_indexes_made_for_it(admin, mail):
    reads = []

    def explain(_connection, cursor, statement, parameters, *_):
        plan = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
        reads.extend(step for *_, step in plan if " emails" in step)

    event.listen(db.engine, "before_cursor_execute", explain)
    admin.get("/")
    event.remove(db.engine, "before_cursor_execute", explain)
    assert {read.partition(" (")[0] for read in reads} == {
        "SEARCH emails USING COVERING INDEX ix_emails_finished",
        "SEARCH emails USING COVERING INDEX ix_emails_queue",
        "SEARCH emails USING INDEX ix_emails_leased",
        "SEARCH emails USING INDEX ix_emails_mailing",  # only for a mailing that is paused
        "SCAN emails USING INDEX ix_emails_lacking",  # it holds only the emails that lack a document
    }
