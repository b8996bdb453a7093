"""Every figure opens the rows that it counts."""

import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from sqlalchemy import update

from pm import clock
from pm.extensions.database import db
from pm.outbox.by_hand.changes import resend
from pm.outbox.models import Email
from pm.retention.pruning import prune
from pm.rules.ruleset import RuleSet
from tests.support.admin import rows_of, words_of
from tests.support.builders import emails, make_document, make_rule, placed, report, send, set_settings

EVENING = datetime(2026, 10, 20, 18, 14, tzinfo=UTC)  # a minute before midnight in Kathmandu


def figures(page):
    """Each figure that is a link, with its number and its address."""
    for tile in page.html.css(".tile:not(#age)"):
        yield int(words_of(tile.css_first(".tile-value"))), tile.css_first("h2 a").attrs["href"]
    for link in page.html.css("main .tile p a, main figcaption a, main details td a, main .alert a"):
        if number := re.match(r"(?:[\w ]+: )?(\d+)", words_of(link)):
            yield int(number[1]), link.attrs["href"]


def rows_behind(page):
    """Those that it lists, and those that it says were pruned."""
    pruned = re.search(r"(\d+) emails? of this period", page.words)
    return len(rows_of(page)) + int(pruned[1] if pruned else 0)


def chart(client):
    rows = ([words_of(cell) for cell in row.css("td")] for row in client.get("/").html.css("details tbody tr"))
    return [row for row in rows if row[1:] != ["0", "0"]]


def resend_first(mail, reply=None):
    resend(Email.id == emails()[0].id)
    db.session.commit()
    mail.on.update({"RCPT": reply} if reply else {})
    send()
    mail.on.clear()


def test_every_figure_of_the_overview_opens_the_rows_that_it_counts(sign_in, mail):
    make_rule()
    make_rule("later", "LATE", delay_minutes=10_000)
    for day, orders in enumerate((2, 3, 4)):
        with time_machine.travel(clock.now() - timedelta(days=2 - day)):
            report(
                *(placed(f"{day}-{n}") for n in range(orders)),
                *(placed(f"{day}x{n}", email="x") for n in range(day + 1)),
            )
            send()
    resend_first(mail)
    resend_first(mail)
    report(*(placed(f"late{n}", "LATE") for n in range(7)), *(placed(f"due{n}") for n in range(5)))
    db.session.execute(update(Email).where(Email.id <= emails()[1].id).values(lacks_documents_for="SOLV-1"))

    admin = sign_in()
    found = list(figures(admin.get("/")))
    assert [count for count, _url in found] == [6, 3, 5, 2, 3, 2, 7, 11, 6, 2, 1, 3, 2, 6, 3]
    assert [(rows_behind(admin.get(url)), url) for _count, url in found] == found


def test_the_emails_that_wait_for_a_file_open_in_the_log(admin, mail):
    make_document(skus="OTHER")
    make_rule(document_kinds=["safety"])
    report(placed("1"), placed("2"), placed("3", email="x"))
    send()
    assert "2 emails failed, and wait for a file" in admin.get("/documents").words
    url = admin.get("/documents/waiting").html.css_first("a[href^='/log?']").attrs["href"]
    assert len(rows_of(admin.get(url))) == 2


def test_each_reason_to_wait_for_a_file_opens_its_own_emails(admin, mail):
    make_document(skus="OTHER")
    make_rule(skus="SOLV-*", document_kinds=["safety"])
    report(placed("1", "SOLV-1"), placed("2", "SOLV-1"), placed("3", "SOLV-2"))
    send()
    links = admin.get("/documents/waiting").html.css("main td a")
    assert [(words_of(link), len(rows_of(admin.get(link.attrs["href"])))) for link in links] == [("2", 2), ("1", 1)]
    assert not rows_of(admin.get("/log?reason=gone"))


def test_a_resend_that_fails_takes_no_acceptance_away(admin, mail):
    make_rule()
    report(placed())
    send()
    resend_first(mail, "550 5.1.1 No such user")
    assert [row[1:] for row in chart(admin)] == [["1", "1"]]
    assert rows_of(admin.get("/orders"))[0][-1] == "Failed Sent"
    for path in ("/log", f"/orders/{emails()[0].order_id}"):
        assert "An earlier send was accepted on" in admin.get(path).words


def test_the_chart_outlasts_the_log_in_the_users_time_zone(sign_in, mail):
    make_rule()
    set_settings(log_retention_days=7)
    for minutes, number in ((0, "1"), (2, "2"), (3, "3")):
        with time_machine.travel(EVENING + timedelta(minutes=minutes)):
            report(placed(number), placed(f"x{number}", email="x"))
            send()
    # The first pruning ends inside a quarter of an hour, and the last finds nothing.
    for later in (timedelta(days=7, seconds=150), timedelta(days=8), timedelta(days=9)):
        with time_machine.travel(EVENING + later):
            list(prune())
            admin = sign_in(timezone="Asia/Kathmandu", email=f"{later.days}@example.com")
            assert chart(admin) == [["Oct 20", "1", "1"], ["Oct 21", "2", "2"]]
            assert all(rows_behind(admin.get(url)) == count for count, url in figures(admin.get("/")))
    assert not emails()


@pytest.mark.one_database
def test_orders_do_not_call_diverted_mail_sent(admin, mail):
    make_rule()
    set_settings(test_mode=True, test_mode_recipient="tester@example.com")
    report(placed())
    send()
    assert rows_of(admin.get("/orders"))[0][-1] == "Diverted by Test Mode"


def test_the_figures_of_banners_open_the_rows_that_they_count(admin, mail, monkeypatch):
    make_rule()
    make_rule("later", "LATE", delay_minutes=60)
    set_settings(batch_size=1)
    report(*(placed(str(number)) for number in range(4)), placed("late", "LATE"))
    monkeypatch.setattr(RuleSet, "match", lambda *_: 1 / 0)
    report(placed("a"), placed("b"))
    page = admin.get("/")
    for topic, count, words in (("pace", 4, "backlog of 4"), ("matching", 2, "2 recent orders")):
        banner = page.html.css_first(f".banner[data-topic={topic}]")
        assert words in words_of(banner)
        assert len(rows_of(admin.get(banner.css("a")[-1].attrs["href"]))) == count
