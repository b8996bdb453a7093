"""A mailing for a revision brings each holder the file that they hold, or lists them."""

import pytest
from sqlalchemy import delete

from pm.extensions.database import db
from pm.mailings.holders import count_without_an_email
from pm.mailings.report import report_rows
from pm.orders.models import Order
from pm.outbox.models import Attempt, Email
from tests.support.builders import make_document, make_rule, placed, report, send
from tests.support.mailings import counted, pdf, queued, revise


@pytest.fixture
def sheet(mail):
    """Ann holds the German file."""
    document = make_document(files={"de": pdf("de"), "en": pdf("en")})
    document.rule = make_rule(skus="SOLV*, OIL, BARE", document_kinds=["safety"])
    document.oil = make_document("oil", "OIL", files={"": pdf("oil")})
    report(placed("1", locale="de_DE"))
    send()
    mail.received.clear()
    return document


def attached(mail):
    send()
    return sorted(list(each.attachments.values()) for each in mail.received)


def test_a_holder_with_a_pending_email_for_another_product_is_mailed(sheet, mail):
    report(placed("2", "OIL"))
    revise(sheet, "de", "de 2")
    assert queued(sheet.rule, outdated=True).tally == {"mailed": 1}
    send()
    assert attached(mail) == [[pdf("de 2")], [pdf("oil")]]


def test_a_holder_whose_pending_email_brings_the_revision_gets_it_once(sheet, mail):
    report(placed("2", locale="de"))
    revise(sheet, "de", "de 2")
    assert queued(sheet.rule, outdated=True).tally == {"waiting": 1}
    assert attached(mail) == [[pdf("de 2")]]


def test_a_holder_gets_the_language_they_hold_whatever_their_newer_orders_are(sheet, mail):
    report(placed("2", locale="en"), placed("3", "BARE"))
    send()
    mail.received.clear()
    revise(sheet, "de", "de 2")
    mailing = queued(sheet.rule, outdated=True)
    assert (attached(mail), count_without_an_email(mailing)) == ([[pdf("de 2")]], 0)
    assert counted(sheet.rule, outdated=True).tally == {"not_outdated": 1}


def test_two_mailings_for_two_documents_of_one_order_both_arrive(sheet, mail):
    other = make_document("second", "SOLV-5", files={"": pdf("second")})
    report(placed("2", email="bob@example.com"))
    send()
    mail.received.clear()
    revise(sheet, "en", "en 2"), revise(other, "", "second 2")
    for document in (sheet, other):
        queued(sheet.rule, outdated=True, document=document)
    send()
    assert attached(mail) == [[pdf("en 2")], [pdf("second 2")]]


@pytest.mark.parametrize("pruned", [True, False])
def test_a_holder_whose_order_is_pruned_or_outside_the_rule_is_listed(sheet, admin, pruned):
    rule = sheet.rule if pruned else make_rule("other", "SOLV-9", document_kinds=["safety"])
    for model in (Attempt, Email, Order) if pruned else ():
        db.session.execute(delete(model))
    revise(sheet, "de", "de 2")
    assert "lists them): 1" in admin.get(f"/mailings/{counted(rule, outdated=True, document=sheet).id}").words
    mailing = queued(rule, outdated=True, document=sheet)
    assert next(report_rows(mailing.id))[:4] == ("not reached", "1", "default", "ann@example.com")
    words = admin.get(f"/mailings/{mailing.id}").words
    assert ("Not reached 1" in words, "ann@example.com" in words) == (True, True)


@pytest.mark.one_database
def test_start_again_keeps_the_choices(sheet, admin):
    def form_again(page):
        return admin.get(next(a.attributes["href"] for a in page.html.css("a") if "Start again" in a.text()))

    page = form_again(admin.submit("/mailings/new", rule=sheet.rule.id, since="2020-01-02", outdated="y"))
    assert page.html.css_first("#since").attributes["value"] == "2020-01-02"
    assert "checked" in page.html.css_first("#outdated").attributes
    page = form_again(admin.submit(f"/mailings/new?document={sheet.id}", rule=sheet.rule.id))
    assert f"older revision of {sheet.title}" in page.words
