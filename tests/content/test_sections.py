import tomllib

import pytest
from sqlalchemy import select

from pm.content.definition import draft_from, save_draft
from pm.content.models import Template
from pm.content.warnings import content_warnings
from pm.errors import UserError
from pm.extensions.database import db
from pm.setup.importing import import_setup
from tests.support.builders import line, make_document, make_rule, order, placed, report, send, shipped
from tests.support.commands import pm
from tests.support.pictures import make_picture

one_database = pytest.mark.one_database
SETUP = """
[[templates]]
code = "care"
subject = "Care"
sections = [{ type = "heading", text = "Hello" }, { type = "text", text = "One" }, { type = "text", text = "Two" }]
variants = [{ locale = "de", subject = "Pflege", texts.heading.text = "Hallo", texts.text-2.text = "**Zwei**" }]

[[templates]]
code = "notes"
subject = "Notes"
format = "Markdown"
body = "# Hello"
variants = [{ locale = "de", body = "# Hallo" }, { locale = "fr", subject = "Salut" }]
"""


def template_of(*sections, **more):
    return save_draft(None, draft_from(Template, {"name": "A", "subject": "S", "sections": sections, **more}))


def test_every_kind_of_section_arrives_and_none_raises_a_warning(mail):
    make_picture("kettle")
    make_document()
    template = template_of(
        {"type": "heading", "text": "Tea & <cake> for {{ customer.first_name }}"},
        {"type": "text", "text": "**Bold** and <b>typed</b>"},
        {"type": "picture", "picture": "kettle", "alt": 'A "kettle"'},
        {"type": "button", "label": "Shop", "url": "https://shop.example/?a=1&n={{ order.number }}"},
        {"type": "button", "label": "Nowhere", "url": "{{ store.url }}"},
        {"type": "products", "prices": True},
        {"type": "documents", "title": "Sheets"},
        {"type": "steps", "text": "1. Fill\n\n- *Boil*"},
        {"type": "warning", "title": "Hot", "text": 'Take [care]({{ store.url | default: "tel:112" }})'},
        {"type": "tracking"},
        {"type": "divider"},
        {"type": "html", "html": "<p><u>Own</u></p>"},
    )
    assert content_warnings(template) == []
    make_rule(template=template, trigger="shipment.created", document_kinds=["safety"])
    report(shipped(order(), "1", tracking=[{"carrier": "DHL", "number": "42"}]))
    send()
    (got,) = mail.received
    assert " ".join(got.text.split()).startswith(
        'Tea & <cake> for Ann Bold and <b>typed</b> A "kettle" Shop (https://shop.example/?a=1&n=1001) '
        "1 × Product SOLV-5 SOLV-5 $19.90 Sheets Sheet sheet.pdf 1. Fill 2. Boil Hot Take care (tel:112) DHL 42 Own"
    )
    assert "<strong>Bold</strong>" in got.html
    assert [part.get_filename() for part in got.message.walk() if part.get_content_maintype() == "image"] == [
        "kettle.png"
    ]


@one_database
def test_a_buyers_name_stays_text_in_every_section_and_in_the_text_part(mail):
    name, text = "*[x](y)* <i>", "{{ customer.first_name }}"
    sections = [{"type": kind, "text": text} for kind in ("heading", "text", "steps", "warning")]
    make_rule(template=template_of(*sections))
    report(placed(customer={"email": "ann@example.com", "first_name": name}))
    send()
    assert (mail.only.html.count("*[x](y)* &lt;i&gt;") >= 4, mail.only.text.count(name)) == (True, 4)


def test_a_section_for_some_products_shows_only_for_them(mail):
    only = {"skus": ["a-*", "5\" 'X' %}"]}
    make_rule(
        skus="*",
        match_children=True,
        template=template_of({"type": "text", "text": "All"}, {"type": "products", **only}),
    )
    report(placed("1", "A-1", "B"), placed("2", "B"), placed("3", "5\" 'X' %}"))
    report(placed("4", lines=[line("V", parent_sku="A-2")]))
    send()
    shown = {each.text.partition("× Product ")[2].partition("\n")[0] for each in mail.received}
    assert shown == {"A-1", "", "5\" 'X' %}", "V"}
    assert not any("Product B" in each.text for each in mail.received)


def test_sections_and_markdown_go_through_the_setup_file_as_they_were_written(app, tmp_path):
    (tmp_path / "setup.toml").write_text(SETUP)
    pm("import", tmp_path / "setup.toml")
    pm("export", tmp_path / "first")
    pm("import", tmp_path / "first" / "setup.toml")
    pm("export", tmp_path / "second")
    exported = (tmp_path / "first" / "setup.toml").read_text()
    assert ("<" in exported, exported) == (False, (tmp_path / "second" / "setup.toml").read_text())
    assert tomllib.loads(exported)["templates"][1]["body"] == "# Hello"
    care, notes = db.session.scalars(select(Template).order_by(Template.code))
    assert care.variants[0]["body"] == care.body.replace("Hello", "Hallo").replace("Two", "<strong>Zwei</strong>")
    assert notes.bodies == ["<h1>Hello</h1>\n", "<h1>Hallo</h1>\n", "<h1>Hello</h1>\n"]


@one_database
def test_an_import_names_the_texts_that_are_missing_or_out_of_date(app, tmp_path):
    (tmp_path / "setup.toml").write_text(SETUP)
    pm("import", tmp_path / "setup.toml")
    pm("export", tmp_path)
    (tmp_path / "setup.toml").write_text((tmp_path / "setup.toml").read_text().replace('"Hello"', '"Welcome"'))
    (warning,) = import_setup(tmp_path / "setup.toml").warnings
    assert warning == 'templates "care": variants[0]: Translate heading.text (outdated), text.text (missing).'


@one_database
@pytest.mark.parametrize(
    ("entry", "field"),
    [
        ({"sections": []}, "sections"),
        ({"sections": [{"type": "video"}]}, "sections.0"),
        ({"sections": [{"type": "text", "text": " "}]}, "sections.0.text.text"),
        ({"sections": [{"type": "button", "label": "A", "url": "shop.example"}]}, "sections.0.button.url"),
        ({"sections": [{"type": "button", "label": "A", "url": "https://"}]}, "sections.0.button.url"),
        ({"sections": [{"type": "text", "text": "[A](www.shop.example)"}]}, "sections.0.text.text"),
        ({"sections": [{"type": "warning", "text": "[A](https://)"}]}, "sections.0.warning.text"),
        ({"variants": [{"locale": "de", "texts": {"text": {"text": "[A]()"}}}]}, "variants[0].texts.text.text"),
        ({"sections": [{"type": "steps", "text": "{% if a %}\nb{% endif %}"}]}, "sections.0.steps.text"),
        ({"sections": [{"type": "divider", "id": "a"}] * 2}, "sections"),
        ({"body": "Both"}, "body"),
        ({"variants": [{"locale": "de", "body": "Own"}]}, "variants[0].body"),
        ({"variants": [{"locale": "de", "texts": {"txt": {"text": "A"}}}]}, "variants[0].texts.txt"),
        ({"variants": [{"locale": "de", "texts": {"text": {"skus": "A"}}}]}, "variants[0].texts.text.skus"),
        ({"variants": [{"locale": "de", "texts": {"text": {"text": "{% if %}"}}}]}, "variants[0].texts.text.text"),
    ],
)
def test_a_wrong_entry_is_refused_with_its_place(app, entry, field):
    with pytest.raises(UserError) as refusal:
        draft_from(Template, {"subject": "S", "sections": [{"type": "text", "text": "A"}]} | entry)
    assert refusal.value.field == field
