import pytest
from sqlalchemy import func, select

from pm.documents.models import Pdf
from pm.documents.pdfs import MEGABYTE, discard_pdfs
from pm.extensions.database import db
from pm.rules.models import Rule
from tests.support.admin import errors_of
from tests.support.builders import PDF, make_rule
from tests.support.forms import fields_of, post_form, upload

NAME = "Prüfbericht; Größe 2.pdf"


def stored_pdfs():
    return db.session.scalar(select(func.count()).select_from(Pdf))


def test_an_upload_outlasts_a_mistake_in_the_form_and_keeps_its_name_and_bytes(admin):
    page = post_form(admin, "/rules/new", skus="A", template="new-manual", attachments=upload(NAME, PDF))
    assert errors_of(page).keys() == {"name"}
    page = post_form(admin, page, name="Manual")

    (attachment,) = db.session.scalars(select(Rule)).one().attachments
    assert (attachment.file_name, attachment.size, attachment.content_type) == (NAME, len(PDF), "application/pdf")
    assert admin.get(page.html.css_first(".files a").attributes["href"]).data == PDF


@pytest.mark.one_database
def test_a_file_is_a_pdf_by_its_content_and_the_others_are_kept(admin):
    rule = make_rule()
    page = post_form(admin, f"/rules/{rule.id}", attachments=[upload("a.pdf", b"<html>"), upload("b.txt", PDF)])
    assert errors_of(page) == {"attachments": "a.pdf is not a PDF. Save or export it as a PDF first."}
    post_form(admin, page)
    assert [each.file_name for each in rule.attachments] == ["b.txt"]


def test_changing_only_the_pdfs_counts_as_an_edit_that_a_colleague_cannot_overwrite(admin):
    rule = make_rule(pdfs={"a.pdf": PDF, "b.pdf": PDF + b"b"})
    page = admin.get(f"/rules/{rule.id}")
    post_form(admin, page, attachments=[fields_of(page)["attachments"][1], upload("b.pdf", PDF + b"b")])
    assert [each.file_name for each in rule.attachments] == ["b.pdf"]
    assert "Someone else saved this" in errors_of(post_form(admin, page))[""]


@pytest.mark.one_database
def test_the_form_warns_above_7_mb_and_stores_nothing_past_20(admin):
    page = post_form(admin, f"/rules/{make_rule().id}", attachments=upload("a.pdf", PDF + bytes(8 * MEGABYTE)))
    assert "larger than 7 MB" in page.words
    page = post_form(
        admin, page, attachments=[*fields_of(page)["attachments"], upload("b.pdf", PDF + bytes(12 * MEGABYTE))]
    )
    assert "limit of 20 MB" in errors_of(page)["attachments"]
    assert stored_pdfs() == 1


@pytest.mark.one_database
def test_an_upload_that_has_been_pruned_or_a_made_up_ticket_must_be_uploaded_again(admin):
    page = post_form(admin, "/rules/new", attachments=upload("a.pdf", PDF))
    discard_pdfs(db.session.scalars(select(Pdf.sha256)).all())
    for ticket in (fields_of(page)["attachments"][0], "made-up"):
        assert "upload it again" in errors_of(post_form(admin, page, attachments=ticket))["attachments"]
        assert admin.get(f"/rules/pdfs/{ticket}").status_code == 404


def test_a_rules_pdfs_go_when_it_is_deleted_unless_another_has_them(admin):
    rule = make_rule(pdfs={"own.pdf": PDF + b"own", "shared.pdf": PDF})
    make_rule("other", pdfs={"shared.pdf": PDF})
    admin.submit("/rules/delete", ids=rule.id, confirmed="yes")
    assert stored_pdfs() == 1
