import pytest
from sqlalchemy import select

from pm.content.checks import check_syntax, unknown_variables
from pm.content.models import Block, Template
from pm.content.starters import first_block, starters
from pm.extensions.database import db
from pm.web.admin.content.forms import MAX_VARIANTS
from pm.web.admin.content.variables import snippets
from tests.support.admin import errors_of, rows_of, words_of
from tests.support.builders import PDF, make_block, make_rule, make_store, make_template, placed, report, send
from tests.support.forms import fields_of, live_preview, post_form

one_database = pytest.mark.one_database


def variant(place, **fields):
    return {f"variants-{place}-{name}": value for name, value in fields.items()}


def text_of(shown):
    return shown.css_first(".mail-text").text().splitlines()[0]


def test_a_template_with_variants_is_written_and_each_buyer_gets_theirs(admin, mail):
    store = make_store("outlet", locale="de_DE")
    page = post_form(
        admin, "/templates/new", name="Safety", format="html", subject="Base", body="<p>Hello</p>", add_variant="yes"
    )
    assert fields_of(page)["variants-0-body"] == ["<p>Hello</p>"]
    page = post_form(admin, page, add_variant="yes", **variant(0, locale="DE", subject="Deutsch"))
    post_form(admin, page, **variant(1, store_id=store.id, subject="", body="<p>Outlet</p>"))

    make_rule(template=db.session.scalars(select(Template)).one())
    report(placed("1"), placed("2", locale="de_AT"), placed("3", store="outlet"))
    send()
    got = sorted((each.subject, each.text.splitlines()[0]) for each in mail.received)
    assert got == [("Base", "Hello"), ("Base", "Outlet"), ("Deutsch", "Hello")]
    assert rows_of(admin.get("/templates"))[0][:3] == ["Safety Base", "German (de), Store outlet", "solvents"]


@one_database
def test_a_block_has_no_subject_and_a_variant_can_be_removed(admin):
    page = post_form(
        admin,
        "/blocks/new",
        name="Note",
        format="html",
        body="<p>Hi</p>",
        **variant(0, locale="de", body="Hallo"),
        **variant(1, locale="fr", body="Salut"),
    )
    assert not page.html.css("[name$=subject]")
    post_form(admin, page, **variant(0, remove="y", body="{% if %}"))
    block = db.session.scalars(select(Block)).one()
    assert (block.code, block.body, block.variants) == ("note", "<p>Hi</p>", [{"locale": "fr", "body": "Salut"}])


@one_database
def test_saving_reports_a_syntax_error_by_line_and_keeps_what_was_typed(admin):
    template = make_template()
    typed = {"body": "one\ntwo\n{{ order.total | monye }}", **variant(0, locale="de", body="eins\n{% endif %}")}
    page = post_form(admin, f"/templates/{template.id}", **typed)
    assert errors_of(page)["body"] == "Correct line 3: there is no filter monye."
    assert errors_of(page)["variants-0-body"].startswith("Correct line 2")
    assert {name: fields_of(page)[name][0] for name in typed} == typed
    assert template.variants == []


@one_database
def test_saving_names_each_unknown_variable(admin):
    typed = {
        "subject": "{{ order.nubmer }}",
        **variant(0, locale="de", body="{% for i in items %}{{ i.nam }}{% endfor %}"),
    }
    words = post_form(admin, f"/templates/{make_template().id}", **typed).words
    assert "The template is saved. There is no variable i.nam, so" in words
    assert "There is no variable order.nubmer, so" in words


@one_database
def test_a_variant_is_for_one_language_or_one_store_of_its_own(admin):
    store = make_store()
    audiences = [{"locale": "de"}, {"locale": "DE"}, {}, {"locale": "fr", "store_id": store.id}, {"locale": "xx"}]
    typed = {
        name: value for place, each in enumerate(audiences) for name, value in variant(place, body="x", **each).items()
    }
    page = post_form(admin, f"/templates/{make_template().id}", **typed)
    assert list(errors_of(page)) == [f"variants-{place}-locale" for place in (1, 2, 3, 4)]


@one_database
def test_past_a_limit_nothing_is_stored(admin):
    template = make_template(body="kept")
    assert "256 KB" in errors_of(post_form(admin, f"/templates/{template.id}", body="ä" * 140_000))["body"]
    many = {f"variants-{place}-body": "x" for place in range(MAX_VARIANTS + 1)}
    assert "at most 150 variants" in post_form(admin, f"/templates/{template.id}", body="new", **many).words
    assert template.body == "kept"


def test_the_second_of_two_editors_is_told(admin):
    block = make_block()
    mine = admin.get(f"/blocks/{block.id}")
    post_form(admin, mine, body="Theirs")
    assert "Someone else saved this" in errors_of(post_form(admin, mine, body="Mine"))[""]
    assert block.body == "Theirs"


@one_database
def test_a_duplicate_has_the_variants_too(admin):
    template = make_template(code="care", variants=[{"store_id": make_store().id, "subject": "Pflege", "body": "x"}])
    post_form(admin, "/templates/new?copy=care")
    assert db.session.scalars(select(Template).filter_by(name="Copy of care")).one().variants == template.variants


@pytest.mark.parametrize("kind", ["templates", "blocks"])
def test_deleting_says_which_rules_use_it(admin, kind):
    template, block = make_template(), make_block()
    rule = make_rule(name="Solvent sheet", template=template, shows_block=True, block_id=block.id)
    make_rule("unrelated")
    path = f"/{kind}/{(template if kind == 'templates' else block).id}"
    assert admin.get(f"{path}/delete").words.count("•") == 1
    assert "• Solvent sheet" in admin.submit(f"{path}/delete").words
    admin.submit(f"{path}/delete", confirmed="yes")
    assert (admin.get(path).status_code, None in (rule.template_id, rule.block_id)) == (404, True)


def test_deleting_names_a_rule_whose_email_is_off_since_its_waiting_emails_still_need_the_template(admin):
    rule = make_rule(sends_email=False, shows_block=True, block_id=make_block().id)
    assert "• solvents" in admin.get(f"/templates/{rule.template_id}/delete").words


def test_the_preview_uses_an_order_of_the_templates_rule_or_the_one_that_is_asked_for(admin):
    template = make_template()
    make_rule(template=template, pdfs={"sheet.pdf": PDF})
    report(placed("1", "SOLV-5", "RAG"))
    report(placed("2", "RAG", "MOP", number="#2"))
    path, body = f"/templates/{template.id}", "{{ order.number }}: {{ items | map: 'sku' | join }}"
    shown = live_preview(admin, path, body=body)
    assert (text_of(shown), words_of(shown.css_first(".mail-details"))) == ("1: SOLV-5", "sheet.pdf")
    assert text_of(live_preview(admin, path, body=body, order_number="2")) == "#2: RAG MOP"
    assert text_of(live_preview(admin, "/templates/new", format="html", body=body)) == "#2: RAG MOP"
    assert "There is no order 3" in words_of(live_preview(admin, path, order_number="3"))


@one_database
def test_the_preview_shows_the_open_variant_on_an_order_in_its_language(admin):
    make_store("de", locale="de_DE", currency="EUR")
    report(placed("1", store="de", total="1234.5"))
    report(placed("2"))
    template = make_template(body="Base", variants=[{"locale": "de", "body": "{{ order.total | money }}"}])
    assert text_of(live_preview(admin, f"/templates/{template.id}")) == "Base"
    assert text_of(live_preview(admin, f"/templates/{template.id}", opened="0")) == "1.234,50\u00a0€"


@one_database
@pytest.mark.parametrize("kind", ["templates", "blocks"])
def test_the_preview_says_what_is_wrong_while_typing(admin, kind):
    for body, words in [
        ("\n{% if %}", "Correct line 2"),
        ("{{ (1..30000000) | join }}", "limit"),
        ("{{ x }}", "no variable x"),
    ]:
        assert words in words_of(live_preview(admin, f"/{kind}/new", format="html", body=body))


@one_database
def test_a_blocks_preview_is_sanitised_as_the_success_page_is(admin):
    shown = live_preview(admin, "/blocks/new", format="html", body="<p onclick='x()'>Hi</p><script>x()</script>")
    assert shown.css_first("mail-frame").attributes["data-html"].endswith("><p>Hi</p>")


@one_database
@pytest.mark.parametrize("key", ["safety", "manual", "care", "refill", "recall"])
def test_a_starter_saves_without_a_warning_and_reads_well_on_an_order(admin, key):
    report(placed())
    page = post_form(admin, f"/templates/new?starter={key}")
    assert ("The template is saved" in page.words, page.html.css("main > .alert-warning")) == (True, [])
    text = live_preview(admin, page.request.path).css_first(".mail-text").text()
    assert ("Hello Ann," in text, "Product SOLV-5" in text, "Say plainly" in text) == (True, True, False)
    assert starters()[key].name in admin.get("/templates").words


@one_database
def test_all_that_the_menu_inserts_is_known(app):
    sources = [each.source for group in snippets(for_email=True).values() for each in group]
    assert unknown_variables(check_syntax("".join([*sources, *first_block()]))) == []


@one_database
def test_the_preview_keeps_to_the_rules_customer_groups(admin):
    make_rule(template=(template := make_template()), customer_groups=["trade"])
    report(placed("1", customer_group="trade"))
    report(placed("2"))
    assert text_of(live_preview(admin, f"/templates/{template.id}", body="{{ order.number }}")) == "1"


def test_a_new_template_raises_no_alarm_before_anything_is_typed(admin):
    report(placed())
    assert "would fail" not in words_of(live_preview(admin, "/templates/new"))
    assert "would fail" in words_of(live_preview(admin, "/templates/new", subject="Hello"))
