import csv

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.mailings import buyers
from pm.mailings.queueing import scan, unfinished
from pm.web.admin import mailings
from tests.support.admin import errors_of, queries_for, rows_of, words_of
from tests.support.builders import emails, make_rule, make_store, make_template, placed, report, send, set_settings
from tests.support.mailings import load, queued


@pytest.fixture
def rule(mail):
    report(*(placed(name, email=f"{name}@example.com", placed_at="2026-01-10T10:00:00Z") for name in "abc"))
    return make_rule(name="Recall", template=make_template("<p>Stop using {{ items.first.name }}</p>"))


def figures(page):
    return [words_of(each) for each in page.html.css(".key-figures dd")]


def test_a_mailing_is_previewed_confirmed_followed_stopped_and_reported(admin, rule, mail):
    set_settings(batch_size=2)
    page = admin.submit("/mailings/new", rule=rule.id, since="2026-01-01", until="")
    path = page.request.path
    assert figures(page) == ["3", "about 2 minutes", "Jan 10, 2026"]
    assert ("Stop using Product SOLV-5" in page.words, emails(), rows_of(admin.get("/mailings"))) == (True, [], [])

    admin.submit(f"{path}/confirm")
    assert figures(admin.submit(f"{path}/confirm")) == ["0", "3", "0", "0"]
    send()
    assert figures(admin.get(path)) == ["2", "1", "0", "0"]
    assert rows_of(admin.get("/mailings"))[0][3:5] == ["3", "Being sent"]

    page = admin.submit(f"{path}/stop", confirmed="yes")
    assert (figures(page), rows_of(page)[0][2:]) == (["2", "0", "0", "1"], ["Not reached", "The mailing was stopped"])
    missed, note = csv.DictReader(admin.get(f"{path}/report").data.decode("utf-8-sig").splitlines())
    assert (missed["recipient"] in mail.recipients, "bounce" in note["reason"]) == (False, True)
    trail = db.session.scalars(select(AuditEntry).filter_by(kind="mailings").order_by(AuditEntry.id))
    assert [(each.action, each.actor) for each in trail] == [
        (action, admin.user.email) for action in ("started", "stopped", "exported")
    ]


@pytest.mark.one_database
def test_a_long_count_goes_on_in_a_job_and_cannot_be_confirmed_before_its_end(admin, rule, monkeypatch):
    monkeypatch.setattr(buyers, "ORDERS_PER_STEP", 1)
    monkeypatch.setattr(mailings, "HEAD_START", 0)
    page = admin.submit("/mailings/new", rule=rule.id)
    assert "Found so far: 1" in page.words
    assert "Nothing is sent yet" in admin.submit(f"{page.request.path}/confirm").words
    list(scan(*unfinished()))
    assert "Send to 3 buyers" in admin.get(page.request.path).words
    page = admin.submit(f"{page.request.path}/confirm")
    assert ("Checking the buyers" in page.words, emails()) == (True, [])
    assert any(emails() for _ in scan(*unfinished()))
    page = admin.get(page.request.path)
    assert ("Queueing" in page.words, figures(page), len(emails())) == (True, ["0", "3", "0", "0"], 1)


@pytest.mark.one_database
def test_the_preview_warns_of_what_would_go_wrong(admin, rule):
    set_settings(test_mode="on")
    rule.copy_to, rule.document_kinds = ["boss@example.com"], ["safety"]
    rule.template_id = make_template("{{ 1 | nonsense }}").id
    words = admin.submit("/mailings/new", rule=rule.id).words
    for warning in ("3 emails will fail", "has no valid recipient", "boss@example.com", "could not be rendered"):
        assert warning in words


@pytest.mark.one_database
def test_each_mistake_is_shown_beside_its_field(admin, rule):
    assert errors_of(admin.submit("/mailings/new", rule="0", since="soon")).keys() == {"rule", "since"}
    backwards = {"since": "2026-02-01", "until": "2026-01-01"}
    assert errors_of(admin.submit("/mailings/new", rule=rule.id, **backwards)).keys() == {"until"}
    assert errors_of(admin.submit("/mailings/new", rule=rule.id, outdated="y")).keys() == {"rule"}


@pytest.mark.one_database
def test_mailings_need_both_manage_and_log(sign_in):
    clients = [sign_in(permissions=each) for each in (["manage"], ["log"], ["manage", "log"])]
    assert [client.get("/mailings/new").status_code for client in clients] == [403, 403, 200]


@pytest.mark.one_database
def test_the_queries_of_the_lists_do_not_grow_with_their_rows(admin, rule):
    paths = ["/mailings", f"/mailings/{queued(rule).id}"]
    before = [queries_for(admin, path) for path in paths]
    report(*(placed(name, email="") for name in "xyz"))
    paths[1] = f"/mailings/{queued(rule).id}"
    assert all(queries_for(admin, path) <= most for path, most in zip(paths, before, strict=True))


def test_a_mailings_page_shows_the_conditions_that_were_confirmed(admin, rule):
    mailing = queued(rule)
    rule.skus = "OTHER"
    db.session.commit()
    assert "SKUs: SOLV-*." in admin.get(f"/mailings/{mailing.id}").words


def test_send_asks_again_in_every_tab_once_more_orders_are_loaded_and_the_buyers_can_be_read(admin, rule):
    def seen(page):
        return page.html.css_first("[name=seen]").attrs["value"]

    first = admin.submit("/mailings/new", rule=rule.id)
    path = first.request.path
    load("d", email="d@example.com")
    load("e", email="no address")
    again = admin.submit(f"{path}/confirm", seen=seen(first))
    assert ("changed after the count of 3" in again.words, figures(again)[0], emails()) == (True, "4", [])
    assert ("Send to 4 buyers" in admin.submit(f"{path}/confirm", seen=seen(first)).words, emails()) == (True, [])

    to_mail, left_out = (
        admin.get(again.html.css_first(f"{each} a").attrs["href"]) for each in (".key-figures", ".tally")
    )
    assert [row[1] for row in rows_of(to_mail)] == [f"{name}@example.com" for name in "abcd"]
    assert rows_of(left_out) == [["e", "no address", "default", "The email address is not valid"]]
    exported = csv.DictReader(admin.get(f"{path}/buyers/export").data.decode("utf-8-sig").splitlines())
    assert [row["order"] for row in exported] == list("abcde")

    assert figures(admin.submit(f"{path}/confirm", seen=seen(again))) == ["0", "4", "0", "1"]
    reported = csv.DictReader(admin.get(f"{path}/rule-report").data.decode("utf-8-sig").splitlines())
    assert sorted(row["status"] for row in reported) == ["not_reached", *["pending"] * 4]


def test_the_forecast_says_for_each_store_whom_it_cannot_see(admin, rule):
    old, empty = make_store("old"), make_store("empty")
    load("old", store="old", placed_at="2024-05-01T10:00:00Z")
    load("undated", store="old", placed_at=None)
    words = admin.submit("/mailings/new", rule=rule.id, since="2025-01-01").words
    assert ("orders begin on Jan 10, 2026" in words, words.count("orders begin on")) == (True, 1)
    assert f"{old.name}: 1 loaded order has no date" in words
    assert f"{empty.name}: no orders are stored" in words
