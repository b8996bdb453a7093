import pytest
from sqlalchemy import select

from pm.content.definition import draft_from, save_draft
from pm.content.models import Template
from pm.content.sections.kinds import MAX_SECTIONS
from pm.extensions.database import db
from tests.support.admin import errors_of, words_of
from tests.support.builders import make_template, placed, report
from tests.support.forms import fields_of, live_preview, post_form, upload
from tests.support.pictures import image_file
from tests.web.forms.test_every_form import sign_in_again

pytestmark = pytest.mark.one_database


@pytest.fixture
def template(app):
    sections = [{"type": "heading", "text": "Hello"}, {"type": "button", "label": "Shop", "url": "https://a.example"}]
    variants = [{"locale": "de", "subject": "Pflege", "texts": {"heading": {"text": "Hallo"}}}]
    entry = {"name": "Care", "subject": "Care", "sections": sections, "variants": variants}
    template = save_draft(None, draft_from(Template, entry))
    db.session.commit()
    return template


def section(number, kind, **fields):
    fields = {"kind": kind, "key": f"{kind}-{number}", "place": number} | fields
    return {f"sections-{number}-{name}": value for name, value in fields.items()}


def marks(page):
    return [words_of(each) for each in page.html.css(".translation-head")]


def test_saving_without_a_change_changes_nothing(admin, template):
    before = (template.sections, template.body, template.variants)
    assert "is saved" in post_form(admin, f"/templates/{template.id}").words
    assert (template.sections, template.body, template.variants) == before


def test_sections_their_order_and_their_translations_outlast_an_ended_session(admin, visitor, template):
    typed = {"sections-0-place": "3", "variants-0-texts-1-text": "Neu"} | section(2, "warning", text="Hot")
    path = f"/templates/{template.id}"
    login = visitor.post(path, data=fields_of(admin.get(path)) | typed, follow_redirects=True)
    page = sign_in_again(visitor, login, admin.user)
    assert ("Your session had ended" in page.words, len(template.sections)) == (True, 2)
    assert "is saved" in post_form(visitor, page).words
    assert [each["type"] for each in template.sections] == ["button", "warning", "heading"]
    assert template.variants[0]["texts"] == {"heading": {"text": "Neu"}}


def test_each_broken_section_gets_its_error_in_place_and_all_that_was_typed_stays(admin, template):
    typed = {"sections-0-text": "{% if %}", "sections-1-url": "shop", "variants-0-texts-1-text": "Neu"}
    page = post_form(admin, f"/templates/{template.id}", **typed, **section(2, "warning", title="Hot"))
    assert list(errors_of(page)) == ["sections-0-text", "sections-1-url", "sections-2-text"]
    assert {name: fields_of(page)[name][0] for name in typed} == typed
    assert len(template.sections) == 2


def test_a_broken_translation_gets_its_error_in_place(admin, template):
    page = post_form(admin, f"/templates/{template.id}", **{"variants-0-texts-3-text": "laden.example"})
    assert "https://" in errors_of(page)["variants-0-texts-3-text"]
    assert page.html.css_first(".version[open]").attributes["data-place"] == "0"


def test_the_preview_leaves_out_a_broken_section_and_scolds_no_empty_one(admin, template):
    report(placed())
    typed = {"sections-1-label": "{{ a | b }}", **section(2, "text")}
    shown = live_preview(admin, f"/templates/{template.id}", opened="0", **typed)
    assert shown.css_first(".mail-text").text().startswith("Hallo\n")
    assert [words_of(each) for each in shown.css(".field-error")] == ["Correct line 1: there is no filter b."]


def test_a_translation_is_marked_when_it_is_missing_or_its_base_text_has_changed(admin, template):
    page = admin.get(f"/templates/{template.id}")
    assert marks(page) == ["Subject", "Heading", "Button: Button's text Missing", "Button: Link"]
    page = post_form(admin, page, **{"sections-0-text": "Welcome"})
    assert marks(page)[1] == "Heading Out of date It is still right"
    assert "Variant for German (de) 2 texts to translate" in page.words
    assert marks(post_form(admin, page, **{"sections-0-text": "Hello"}))[1] == "Heading"


def test_a_removed_section_takes_its_translation_along_but_only_when_that_is_saved(admin, template):
    page = post_form(admin, f"/templates/{template.id}", **{"sections-0-text": ""})
    assert ["Hallo"] in fields_of(page).values()
    post_form(admin, page, **dict.fromkeys(name for name in fields_of(page) if name.startswith("sections-0-")))
    assert (len(template.sections), template.variants[0]["texts"]) == (1, {})


def test_a_picture_can_go_with_the_form(admin):
    typed = section(0, "picture", picture_upload=upload("Kettle.png", image_file()))
    post_form(admin, "/templates/new", name="A", subject="B", **typed)
    assert 'src="cid:kettle" alt="" width="40"' in db.session.scalars(select(Template)).one().body


def test_a_block_is_warned_only_of_html_that_its_author_wrote(admin):
    typed = section(2, "products") | section(3, "html", html="<p onclick='x()'>Hi</p>")
    shown, page = live_preview(admin, "/blocks/new", **typed), post_form(admin, "/blocks/new", name="A", **typed)
    for html in (shown, page.html):
        assert [words_of(each).partition(": ")[2] for each in html.css(".alert-warning")] == ["onclick="]


def test_too_few_or_too_many_sections_are_refused(admin):
    assert "at least one section" in errors_of(post_form(admin, "/templates/new", name="A", subject="B"))[""]
    many = {name: value for number in range(MAX_SECTIONS + 1) for name, value in section(number, "divider").items()}
    assert "at most 60 sections" in post_form(admin, "/templates/new", name="A", subject="B", **many).words


def test_markdown_is_edited_as_it_was_written_and_html_stays_html(admin):
    template = make_template(body="**{{ order.number }}**", variants=[{"locale": "de", "body": "*de*"}])
    page = post_form(admin, f"/templates/{template.id}")
    assert template.bodies == ["**{{ order.number }}**", "*de*"]
    page = post_form(admin, page, format="markdown")
    assert template.bodies == ["<p><strong>{{ order.number }}</strong></p>\n", "<p><em>de</em></p>\n"]
    assert [fields_of(page)[name] for name in ("format", "variants-0-body")] == [["markdown"], ["*de*"]]
