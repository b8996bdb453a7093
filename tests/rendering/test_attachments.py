"""Which of the library's files an email carries, and the proof that it leaves."""

import csv
import hashlib
import json

import pytest
from sqlalchemy import update

from pm.documents.models import Pdf, Revision
from pm.documents.pdfs import MEGABYTE, pdf_content
from pm.documents.revisions import retire_file
from pm.errors import UserError
from pm.extensions.database import db
from pm.mailings.actions import stop
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend
from pm.outbox.history.models import Proof
from pm.outbox.models import Email
from pm.rendering.previews import preview
from pm.retention.pruning import prune
from pm.sending.missing_documents import count_waiting, resend_waiting
from pm.sending.send_test import send_test
from pm.setup.actions import delete_rule
from tests.support.builders import (
    ago,
    change_emails,
    emails,
    event,
    line,
    make_document,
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
from tests.support.commands import pm
from tests.support.mail import HANG_UP
from tests.support.mailings import pdf, proofs, queued, revise

LIST = "{% for each in documents %}{{ each.title }}/{{ each.file_name }}/{{ each.revision }};{% endfor %}"


def sheets_rule(**values):
    return make_rule(**{"document_kinds": ["safety"], "template": make_template(subject=LIST)} | values)


def test_one_email_carries_each_file_of_the_chosen_kinds_once_and_can_list_them(mail):
    make_document("thin", "SOLV-1, SOLV-2", files={"": pdf("thin")})
    make_document("twin", "solv-3", files={"": pdf("thin")})
    make_document("guide", "SOLV-*", "manual", files={"": pdf("guide")})
    make_document("leaflet", "SOLV-*", "advert", files={"": pdf("leaflet")})
    make_document("oil", "OIL", files={"": pdf("oil")})
    sheets_rule(document_kinds=["safety", "manual"], pdfs={"terms.pdf": pdf("terms")})
    report(placed("1", "SOLV-1", "SOLV-2", "SOLV-3", "OIL"))
    send()
    assert mail.only.attachments == {f"{name}.pdf": pdf(name) for name in ("terms", "thin", "guide")}
    assert len(list(mail.only.message.iter_attachments())) == 3
    assert mail.only.subject == "Thin/thin.pdf/1;Guide/guide.pdf/1;Twin/twin.pdf/1;"
    assert [proof.document for proof in proofs()] == [None, "thin", "guide", "twin"]


def test_the_file_is_that_of_the_locale_else_the_language_else_the_one_without(mail):
    make_store("de", locale="de_DE")
    make_document(files={locale: pdf(locale) for locale in ("de_CH", "de", "")})
    sheets_rule()
    orders = {"swiss": {"store": "de", "locale": "de-ch"}, "german": {"store": "de"}, "french": {"locale": "fr"}}
    report(*(placed(name, email=f"{name}@example.com", **values) for name, values in orders.items()))
    send()
    assert {each.recipients[0]: list(each.attachments) for each in mail.received} == {
        "swiss@example.com": ["sheet_de_CH.pdf"],
        "german@example.com": ["sheet_de.pdf"],
        "french@example.com": ["sheet.pdf"],
    }


@pytest.mark.one_database
def test_a_variant_gets_the_document_of_its_catalogue_parent(mail):
    make_document(skus="SOLV-5")
    sheets_rule(match_children=True)
    report(placed(lines=[line("X-9", parent_sku="SOLV-5")]))
    send()
    assert list(mail.only.attachments) == ["sheet.pdf"]


@pytest.mark.one_database
@pytest.mark.parametrize("covered", ["SOLV-2", "KIT-1", "KIT"])
def test_each_part_that_the_rule_matches_needs_its_own_document_or_the_bundles(mail, covered):
    make_document(skus="SOLV-1")
    sheets_rule(skus="KIT-*, SOLV-*", match_children=True)
    parts = [line("SOLV-1-5L", "2", parent_sku="SOLV-1"), line("SOLV-2", "3"), line("BRUSH", "4")]
    report(placed(lines=[line("KIT-1", parent_sku="KIT"), *(part | {"parent_id": "1"} for part in parts)]))
    send()
    assert (the_email().error, resend_waiting()) == ("A document is missing: SOLV-2 (safety, en_US)", 0)
    make_document("other", covered, files={"": pdf("other")})
    resend_waiting()
    send()
    assert list(mail.only.attachments) == ["sheet.pdf", "other.pdf"]


def test_the_first_shipment_carries_the_documents_of_all_matching_lines(mail):
    for number in "12":
        make_document(f"sheet{number}", f"SOLV-{number}", files={"": pdf(number)})
    sheets_rule(trigger="shipment.created")
    report(placed(lines=[line("SOLV-1"), line("SOLV-2", "2"), line("SOLV-3", "3", qty_cancelled=1)]))
    report(shipped("1001", "1"))
    send()
    report(shipped("1001", "2", id="S2"))
    send()
    assert list(mail.only.attachments) == ["sheet1.pdf", "sheet2.pdf"]


@pytest.mark.one_database
def test_a_preview_and_send_test_include_the_documents_and_leave_no_proof(mail):
    document, template = make_document(), make_template(subject=LIST)
    rule = sheets_rule()
    report(placed())
    email = the_email()
    send_test(preview(rule, template, email.order, email.items), "test@example.com")
    assert (mail.only.subject, list(mail.only.attachments), proofs()) == ("Sheet/sheet.pdf/1;", ["sheet.pdf"], [])

    retire_file(document, "")
    db.session.commit()
    with pytest.raises(UserError, match=r"SOLV-5 \(safety, en_US\)"):
        send_test(preview(rule, template, email.order, email.items), "test@example.com")


def test_an_email_without_its_document_fails_and_one_action_resends_those_whose_file_is_there(mail):
    document = make_document(files={"en": pdf("en")})
    sheets_rule()
    report(*(placed(locale, email=f"{locale}@example.com", locale=locale) for locale in ("de_DE", "de_AT", "fr_FR")))
    send()
    assert (mail.received, count_waiting(), resend_waiting()) == ([], 3, 0)
    assert (emails()[0].status, emails()[0].error) == ("failed", "A document is missing: SOLV-5 (safety, de_DE)")

    revise(document, "de", "de")
    assert (resend_waiting(), resend_waiting(), count_waiting()) == (2, 0, 1)
    send()
    assert sorted(mail.recipients) == ["de_AT@example.com", "de_DE@example.com"]


@pytest.mark.one_database
def test_a_shipments_email_waits_for_the_file_of_an_unshipped_line_until_that_line_is_refunded(mail):
    make_document(skus="SOLV-1")
    sheets_rule(trigger="shipment.created")
    report(placed("1001", "SOLV-1", "SOLV-2"), shipped("1001", "1"))
    send()
    assert ("SOLV-2" in the_email().error, resend_waiting()) == (True, 0)
    report(event("order.updated", order(lines=[line("SOLV-1"), line("SOLV-2", "2", qty_refunded=1)])))
    assert resend_waiting() == 1


@pytest.mark.one_database
def test_the_email_of_a_cancelled_order_waits_for_no_file(mail):
    sheets_rule()
    report(placed())
    send()
    report(event("order.cancelled", "1001"))
    resend_waiting()
    send()
    assert (the_email().status, count_waiting(), mail.received) == ("cancelled", 0, [])


def test_files_that_are_too_large_together_fail_the_email_until_one_is_smaller(mail):
    documents = [make_document(f"sheet{number}", f"SOLV-{number}", files={"": pdf(number)}) for number in "12"]
    db.session.execute(update(Revision).values(size=11 * MEGABYTE))
    sheets_rule(files="attached")
    report(placed("1", "SOLV-1", "SOLV-2"))
    send()
    assert (the_email().error, resend_waiting()) == (f"{reasons.TOO_LARGE}: 22.0 MB; SOLV-1, SOLV-2 (en_US)", 0)
    revise(documents[0], "", "small")
    resend_waiting()
    send()
    assert len(mail.only.attachments) == 2


def test_resending_what_waited_spares_a_buyer_whom_a_mailing_has_reached_since(mail):
    rule = sheets_rule()
    report(placed())
    send()
    make_document()
    queued(rule)
    send()
    resend_waiting()
    send()
    assert (len(mail.received), emails()[0].error) == (1, reasons.ALREADY_RECEIVED)


@pytest.mark.one_database
def test_resending_what_waited_does_not_revive_a_stopped_mailing(mail):
    report(placed())
    mailing = queued(sheets_rule())
    assert mailing.tally == {"lacks_files": 1}
    send()
    stop(mailing)
    make_document()
    resend_waiting()
    send()
    assert (mail.received, the_email().error) == ([], reasons.MAILING_STOPPED)


def test_an_email_carries_the_revision_that_is_current_when_it_is_sent(mail):
    document = make_document(files={"": pdf("first")})
    sheets_rule()
    report(placed())
    assert revise(document, "", "first") is None
    assert revise(document, "", "second").number == 2
    send()
    assert (mail.only.attachments, mail.only.subject) == ({"second.pdf": pdf("second")}, "Sheet/second.pdf/2;")


def test_the_proof_of_each_pdf_is_printed_oldest_first(mail):
    document = make_document(files={"": pdf("first")})
    sheets_rule(pdfs={"terms.pdf": pdf("terms")})
    report(placed("1", number="#A-1"))
    send()
    revise(document, "", "second")
    resend(Email.id > 0)
    send()
    rows = json.loads(pm("proof", "--format", "json", "--order", "a-1").stdout)
    assert [(row["document"], row["revision"]) for row in rows] == [
        (None, None),
        ("sheet", 1),
        (None, None),
        ("sheet", 2),
    ]
    assert rows[-1] == {
        "order": "#A-1",
        "recipient": "ann@example.com",
        "document": "sheet",
        "revision": 2,
        "sha256": hashlib.sha256(pdf("second")).hexdigest(),
        "sent_at": the_email().sent_at.isoformat(),
        "reply": "250 2.0.0 queued as 2",
        "file_name": "second.pdf",
        "rule": "solvents",
        "downloaded_at": None,
        "delivery": None,
    }
    assert len(list(csv.DictReader(pm("proof", "--format", "csv").stdout.splitlines()))) == 4
    assert len(pm("proof", "--order", "other").stdout.splitlines()) == 1


@pytest.mark.one_database
@pytest.mark.parametrize(("reply", "test_mode"), [("451 Later", "off"), (HANG_UP, "off"), (None, "on")])
def test_a_refused_doubtful_or_diverted_email_is_no_proof(mail, reply, test_mode):
    set_settings(test_mode=test_mode, test_mode_recipient="test@example.com")
    make_rule(pdfs={"terms.pdf": pdf("terms")})
    mail.on["DATA"] = reply
    report(placed())
    send()
    assert (the_email().attempts, proofs()) == (1, [])


def test_proof_and_its_file_outlive_the_log_the_rule_and_the_document_for_ten_years(mail):
    document, rule = make_document(), sheets_rule(pdfs={"terms.pdf": pdf("terms")})
    report(placed())
    send()
    delete_rule(rule)
    db.session.delete(document)
    change_emails(finished_at=ago(days=3652))
    hashes = [proof.sha256 for proof in proofs()]

    def prune_after(days):
        db.session.execute(update(Proof).values(sent_at=ago(days=days)))
        db.session.execute(update(Pdf).values(stored_at=ago(days=days)))
        list(prune())
        return len(proofs()), sum(pdf_content(each) is not None for each in hashes)

    assert (prune_after(3652), emails()) == ((2, 2), [])
    set_settings(proof_retention_days=0)
    assert prune_after(3654) == (2, 2)
    set_settings(proof_retention_days="")
    assert prune_after(3654) == (0, 0)
