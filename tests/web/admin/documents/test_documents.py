from io import BytesIO

import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.documents.models import Document
from pm.documents.pdfs import MAX_PDF_BYTES
from pm.extensions.database import db
from tests.support.admin import errors_of, queries_for, rows_of
from tests.support.builders import PDF, make_document, make_rule, placed, report, send, the_email
from tests.support.mailings import pdf

SHEET = {"title": "Prüfbericht <b>", "kind": " Safety ", "skus": "SOLV-*", "locale": "DE"}


def file(label, name="Größe; 2.pdf"):
    return BytesIO(pdf(label)), name


def test_a_document_is_made_revised_downloaded_withdrawn_and_deleted(admin):
    page = admin.submit("/documents/new", **SHEET, file=file("first"))
    document = db.session.scalars(select(Document)).one()
    path = f"/documents/{document.id}"
    assert (page.html.css_first("h1").text(), document.code, document.kind) == (
        SHEET["title"],
        "prufbericht-b",
        "safety",
    )
    assert "Nothing has changed" in admin.submit(f"{path}/files", locale="de", file=file("first", "other.pdf")).words
    assert "are still sent: de." in admin.submit(f"{path}/files", locale="", file=file("any", "any.pdf")).words
    page = admin.submit(f"{path}/files", locale="", file=file("second"))
    assert "Revision 2 is saved for: German" in page.words
    revisions = [["Any language", "1 Current"], ["German", "2 Current"], ["German", "1 No longer sent"]]
    assert [row[:2] for row in rows_of(page)] == revisions

    old = admin.get(f"/documents/revisions/{document.revisions[0].id}")
    assert (old.data, "Gr%C3%B6%C3%9Fe%3B%202.pdf" in old.headers["Content-Disposition"]) == (pdf("first"), True)
    admin.submit(f"/documents/revisions/{document.revisions[0].id}/withdraw", confirmed="yes")
    assert document.current_files().keys() == {"de", ""}
    admin.submit(f"/documents/revisions/{document.revisions[2].id}/withdraw", confirmed="yes")
    admin.submit(path, **SHEET | {"skus": "OIL"})
    assert (document.current_files().keys(), document.skus) == ({""}, "OIL")

    assert "Emails for its SKUs fail" in admin.submit(f"{path}/delete").words
    assert "No documents yet" in admin.submit(f"{path}/delete", confirmed="yes").words
    actions = db.session.scalars(select(AuditEntry.action).filter_by(kind="documents").order_by(AuditEntry.id))
    assert list(actions) == ["created", "changed", "deleted"]


@pytest.mark.one_database
def test_each_mistake_is_shown_beside_its_field_and_nothing_is_saved(admin):
    def errors(**fields):
        return errors_of(admin.submit("/documents/new", **SHEET | {"file": file("x")} | fields))

    assert errors(title="", kind="", locale="xx", file="").keys() == {"title", "kind", "locale", "file"}
    assert errors(skus=" ") == {"skus": "Enter at least one SKU or pattern."}
    assert "is not a PDF" in errors(file=(BytesIO(b"<html>"), "sheet.pdf"))["file"]
    assert "is not a PDF" in errors(file=(BytesIO(bytes(MAX_PDF_BYTES + 1)), "sheet.pdf"))["file"]
    assert db.session.scalar(select(Document)) is None

    page = admin.submit(f"/documents/{make_document().id}/files", locale="de", file=(BytesIO(), "empty.pdf"))
    assert (errors_of(page).keys(), page.html.css_first("#title").attrs["value"]) == ({"file"}, "Sheet")


def test_documents_are_found_by_title_kind_or_a_sku_that_they_cover(admin):
    make_document("solvents")
    queries = queries_for(admin, "/documents")
    make_document("oil", "OIL_1")
    make_document("guide", "SANDER", "manual")
    assert queries_for(admin, "/documents") == queries
    for query, titles in {
        "q=solv-7": ["Solvents"],
        "q=GUI": ["Guide"],
        "q=_": ["Oil"],
        "kind=manual": ["Guide"],
    }.items():
        assert [row[0] for row in rows_of(admin.get(f"/documents?{query}"))] == titles


def test_emails_that_wait_for_a_file_are_counted_by_reason_and_resent_by_one_action(admin, sign_in, mail):
    make_rule(document_kinds=["safety"])
    report(placed())
    send()
    assert rows_of(admin.get("/documents/waiting")) == [["1", "A document is missing: SOLV-5 (safety, en_US)"]]
    assert "Upload the missing files first" in admin.submit("/documents/waiting", confirmed="yes").words

    make_document()
    without_log = sign_in(permissions=["manage"])
    assert "Resend all" not in without_log.get("/documents").words
    assert without_log.submit("/documents/waiting", confirmed="yes").status_code == 403
    assert "1 email is queued again" in admin.submit("/documents/waiting", confirmed="yes").words
    assert the_email().status == "pending"
    assert db.session.scalars(select(AuditEntry).filter_by(kind="emails")).one().details == {"count": 1}


def test_a_version_label_is_saved_with_a_file_and_corrected_by_uploading_it_again(admin):
    document = make_document()
    for label in ("4.1", "4.2"):
        admin.submit(f"/documents/{document.id}/files", file=(BytesIO(PDF + b"new"), "sheet.pdf"), version_label=label)
    db.session.expire_all()
    assert [each.version for each in document.revisions] == [None, "4.2"]
    assert "Version 4.2" in admin.get(f"/documents/{document.id}").words
