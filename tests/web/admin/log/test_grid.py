import csv
import io
from datetime import UTC, datetime

import pytest
from sqlalchemy import select, update

from pm.accounts.models import AuditEntry
from pm.extensions import paging
from pm.extensions.database import db
from pm.outbox.history import log
from pm.outbox.models import Email
from pm.setup.actions import delete_rule
from pm.web.filters import log as filters
from pm.web.widgets import grid, long_grid
from tests.support.admin import queries_for, rows_of, words_of
from tests.support.builders import change_emails, emails, make_rule, make_store, placed, report, send, set_settings


def numbers_on(page):
    return [row[2] for row in rows_of(page)]


def change(email, **values):
    db.session.execute(update(Email).filter_by(id=email.id).values(**values))


def exported(admin, query=""):
    return list(csv.DictReader(io.StringIO(admin.get(f"/log/export.csv?{query}").data.decode("utf-8-sig"))))


@pytest.fixture
def three_rows_at_most(monkeypatch):
    for module in (grid, long_grid, filters):
        monkeypatch.setattr(module, "MAX_ROWS", 3)


@pytest.mark.one_database
def test_the_grid_has_its_ten_columns_and_links_to_the_order(admin):
    make_rule(name="Safety <b>sheet</b>")
    report(placed())
    change_emails(status="failed", attempts=3, error="The mail server refused the message: " + "no " * 200)
    page = admin.get("/log")
    headings = [words_of(each) for each in page.html.css("thead th")][1:-1]
    assert ",".join(headings) == "ID,Rule,Order #,Recipient,Status,Scheduled,Sent,Attempts,Error,Created"
    (row,) = rows_of(page)
    assert row[1:5] + row[6:8] == ["Safety <b>sheet</b>", "1001", "ann@example.com", "Failed", "–", "3"]
    assert 50 < len(row[8]) < 100
    assert "Order 1001" in admin.get(page.html.css("tbody td")[3].css_first("a").attrs["href"]).words


@pytest.mark.one_database
def test_an_empty_log_says_what_fills_it_and_how_long_it_is_kept(admin):
    assert "When an order matches an active rule" in admin.get("/log").words
    assert "kept for 90 days" in admin.get("/log").words
    set_settings(log_retention_days=0)
    assert "kept for ever" in admin.get("/log").words
    set_settings(make_store(), log_retention_days=7)
    assert "depends on their store" in admin.get("/log").words


@pytest.mark.one_database
def test_a_status_says_what_the_word_alone_would_hide(admin, mail):
    make_rule()
    make_rule("later", skus="LATE", delay_minutes=120)
    report(placed("1"), placed("2", "LATE"))
    mail.on["DATA"] = "451 Try later"
    send()
    assert [row[4] for row in rows_of(admin.get("/log"))] == ["Pending Due in 2 hours", "Pending Retry in 5 minutes"]
    set_settings(enabled="off")
    assert {row[4] for row in rows_of(admin.get("/log"))} == {"Pending On hold"}
    change_emails(status="sent", diverted_to="me@example.com")
    assert {row[4] for row in rows_of(admin.get("/log"))} == {"Sent Diverted by Test Mode"}


def test_filters_narrow_the_grid_alone_and_together(sign_in):
    make_rule()
    glue, store = make_rule("glue", skus="GLUE"), make_store("de")
    report(placed("1"), placed("2", "GLUE"), placed("3", "GLUE", store="de"))
    change(emails()[1], status="failed", created_at=datetime(2026, 3, 1, 23, 30, tzinfo=UTC))
    berliner = sign_in("support", timezone="Europe/Berlin")
    for query, numbers in {
        "": ["3", "1", "2"],
        "status=failed": ["2"],
        f"rule={glue.id}": ["3", "2"],
        f"store={store.id}": ["3"],
        f"rule={glue.id}&status=pending": ["3"],
        "since=2026-03-02&until=2026-03-02": ["2"],
        "until=2026-03-01": [],
        "q=ann&status=failed&until=2026-03-02": ["2"],
    }.items():
        assert numbers_on(berliner.get(f"/log?{query}")) == numbers, query


def test_search_finds_the_start_of_a_number_an_address_or_a_name(admin):
    make_rule()
    jorg = {"email": "J_S@Example.com", "first_name": "Jörg", "last_name": "Öztürk"}
    report(placed("1001"), placed("7", number="#2001", customer=jorg))
    change(emails()[0], recipient="fixed@example.com", recipient_key="fixed@example.com")
    found = {
        ("100", "#1001", " ANN@", "fixed", "ann l", "lee"): ["1001"],
        ("2001", "#2", "j_s@example.com", "JÖRG", "öz"): ["#2001"],
        ("001", "example", "%", "a_n", "\\", "\0", "x" * 5000): [],
    }
    for texts, numbers in found.items():
        for text in texts:
            assert numbers_on(admin.get("/log", query_string={"q": text})) == numbers, text


@pytest.mark.one_database
def test_a_search_that_finds_no_email_leads_to_the_order(admin):
    report(placed("1001", "OTHER"))
    assert "No such order has arrived" in admin.get("/log?q=1002").words
    assert "Change the filters" in admin.get("/log?q=ann@example.com&status=failed").words
    page = admin.get("/log?q=ann@example.com")
    assert "No email matches, but an order does" in page.words
    assert "holds no email" in admin.get(page.html.css_first("main .card a").attrs["href"]).words


@pytest.mark.one_database
def test_a_deleted_rules_emails_keep_its_name_and_can_still_be_filtered(admin):
    rule_id = (rule := make_rule(name="Old sheet")).id
    make_rule("other")
    report(placed())
    delete_rule(rule)
    assert [row[1] for row in rows_of(admin.get(f"/log?rule={rule_id}"))] == ["Old sheet"]


@pytest.mark.one_database
def test_sorting_and_paging_live_in_the_url_and_cost_no_query_for_a_row(admin):
    make_rule()
    report(placed("0", email="z@example.com"))
    with_one_row = queries_for(admin, "/log")
    report(*(placed(str(number), email=f"b{number:02}@example.com") for number in range(1, 52)))
    first = admin.get("/log?status=pending&sort=recipient")
    assert numbers_on(first)[:2] == ["1", "2"]
    assert numbers_on(admin.get(first.html.css_first("[rel=next]").attrs["href"])) == ["51", "0"]
    assert queries_for(admin, "/log") == with_one_row


def test_past_the_cap_the_grid_still_reaches_both_ends_and_says_what_it_leaves_out(admin, three_rows_at_most):
    make_rule()
    report(*(placed(str(number)) for number in range(1, 9)))
    assert numbers_on(admin.get("/log"))[0] == "8"
    assert numbers_on(admin.get("/log?sort=id"))[0] == numbers_on(admin.get("/log?sort=created"))[0] == "1"
    assert "Only the newest" in admin.get("/log?sort=status").words
    assert "Type more of the search" in admin.get("/log?q=ann").words
    for path in ("/log/export.csv", "/log/resend-all", "/log/cancel-all"):
        assert "Type more of it" in admin.get(f"{path}?q=ann").words


@pytest.mark.one_database
@pytest.mark.parametrize("query", ["status=lost", "rule=1e99", f"rule={'9' * 30}", "store=99", "since=0001-01-01"])
def test_a_filter_that_makes_no_sense_is_an_error_and_never_widens_an_action(admin, query):
    make_rule()
    report(placed())
    assert admin.get(f"/log?{query}").html.css(".field-error")
    assert admin.get(f"/log/export.csv?{query}").status_code == 422
    assert "is not valid" in admin.submit(f"/log/cancel-all?{query}", confirmed="yes", back="/log").words
    assert emails()[0].status == "pending"


def test_the_export_holds_each_row_of_the_filter_once_oldest_first(admin, monkeypatch):
    monkeypatch.setattr(paging, "CHUNK", 2)
    make_rule()
    report(*(placed(str(number)) for number in range(7)))
    change_emails(created_at=datetime(2026, 3, 1, tzinfo=UTC))
    change(emails()[3], status="failed")
    assert [row["order"] for row in exported(admin, "status=pending")] == list("012456")
    assert [row["order"] for row in exported(admin, "q=ann&since=2026-03-01")] == list("0123456")


@pytest.mark.one_database
def test_an_exported_formula_opens_as_text_and_the_audit_trail_holds_no_address(admin):
    make_rule()
    report(placed(email="=1+1@example.com"))
    assert [row["recipient"] for row in exported(admin, "q==1&status=pending")] == ["'=1+1@example.com"]
    entry = db.session.scalars(select(AuditEntry).filter_by(action="exported")).one()
    assert (entry.actor, entry.details) == (admin.user.email, {"filter": "q=…&status=pending"})


def test_the_export_reads_a_chunk_at_a_time_with_no_transaction_open_between(app, monkeypatch):
    monkeypatch.setattr(paging, "CHUNK", 2)
    make_rule()
    report(*(placed(str(number)) for number in range(3)))
    entries = log.entries()
    assert next(entries)["order"] == "0"
    assert not db.session().in_transaction()
    report(placed("3"))
    assert [entry["order"] for entry in entries] == ["1", "2", "3"]
