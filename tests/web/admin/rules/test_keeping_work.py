"""Nothing that was entered for a rule is dropped in silence."""

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

from pm.extensions.database import db
from pm.rules.models import Rule
from tests.support.admin import errors_of
from tests.support.builders import PDF, make_block, make_rule
from tests.support.commands import pm
from tests.support.forms import fields_of, post_form, upload

pytestmark = pytest.mark.one_database


def rules():
    return db.session.scalars(select(Rule).order_by(Rule.id)).all()


def test_a_rule_that_was_deleted_meanwhile_is_shown_again_and_can_be_saved_as_new(admin):
    page = admin.get(f"/rules/{(rule := make_rule()).id}")
    admin.submit("/rules/delete", ids=rule.id, confirmed="yes")
    page = post_form(admin, page, name="Mine")
    assert ("Someone deleted this" in errors_of(page)[""], rules()) == (True, [])
    post_form(admin, page)
    assert [rule.name for rule in rules()] == ["Mine"]


def test_the_save_after_a_refused_upload_stops_once_and_then_says_what_is_missing(admin):
    page = admin.get(f"/rules/{make_rule().id}")
    answer = admin.post("/rules/pdfs", data={"attachments": upload("sheet.pdf", b"<html>")})
    mark = LexborHTMLParser(answer.text).css_first("input[type=hidden]").attrs
    page = post_form(admin, page, **{mark["name"]: mark["value"]})
    assert "Not attached: sheet.pdf" in errors_of(page)["attachments"]
    assert "Emails go without sheet.pdf" in post_form(admin, page).words


def test_a_second_pdf_of_one_name_replaces_the_first(admin):
    page = admin.get(f"/rules/{(rule := make_rule(pdfs={'sheet.pdf': PDF})).id}")
    post_form(admin, page, attachments=[*fields_of(page)["attachments"], upload("sheet.pdf", PDF + b"2")])
    assert [each.size for each in rule.attachments] == [len(PDF) + 1]


def test_an_action_that_is_off_keeps_its_fields_when_saved_duplicated_exported_and_imported(admin, tmp_path):
    rule = make_rule(pdfs={"a.pdf": PDF, "b.pdf": PDF + b"b"}, shows_block=True, block_id=make_block().id)
    make_rule("other", block_id=rule.block_id)
    expected = [(False, rule.template_id, 5, ["b.pdf"])] * 2
    page = admin.get(f"/rules/{rule.id}")
    post_form(admin, page, sends_email=None, delay="5", attachments=fields_of(page)["attachments"][1])
    post_form(admin, f"/rules/{rule.id}/duplicate")
    pm("export", str(tmp_path))
    admin.submit("/rules/delete", ids=[each.id for each in rules()], confirmed="yes")
    pm("import", str(tmp_path / "setup.toml"))

    rule, other, copy = rules()
    assert [
        (each.sends_email, each.template_id, each.delay_minutes, [pdf.file_name for pdf in each.attachments])
        for each in (rule, copy)
    ] == expected
    assert (other.shows_block, other.block_id) == (False, rule.block_id)
