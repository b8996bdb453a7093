import csv

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.mailings import buyers
from pm.mailings.queueing import scan, unfinished
from pm.web.admin import mailings
from tests.support.admin import errors_of, queries_for, rows_of, words_of
from tests.support.builders import emails, make_rule, make_template, placed, report, send, set_settings
from tests.support.mailings import queued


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
