import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.content.models import Block, Template
from pm.errors import UserError
from pm.extensions.database import db
from pm.rules.models import ONCE, Rule
from pm.setup.actions import delete_content, delete_store
from pm.web.admin.rules.drafts import rule_from_request
from tests.support.admin import errors_of, words_of
from tests.support.builders import PDF, make_block, make_document, make_rule, make_store, make_template, placed, report
from tests.support.forms import fields_of, live_preview, post_form, upload

one_database = pytest.mark.one_database


def all_of(model):
    db.session.commit()
    return db.session.scalars(select(model).order_by(model.id)).all()


def create(client, **changes):
    return post_form(client, "/rules/new", **{"name": "Solvents", "skus": "SOLV-*", "template": "new-safety"} | changes)


def test_every_field_is_saved_and_saving_the_form_again_changes_nothing(admin):
    store, template, block = make_store(), make_template(), make_block()
    make_document(kind="safety")
    typed = {"match_children": "y", "store_ids": store.id, "customer_groups": 'retail, "B2B, large"'}
    typed |= {"trigger": "shipment.created", "template": template.id, "delay": "2", "delay_unit": "days"}
    typed |= {"copy_to": "a@example.com; b@example.com", "copy_method": "copy", "document_kinds": "safety"}
    typed |= {"optional": "y", "repeat": "days", "repeat_days": "14", "shows_block": "y", "block": block.id}
    page = create(admin, name="Lösemittel", hours="y", days=["sat", "mon"], opens="22:00", closes="06:00", **typed)

    (rule,) = all_of(Rule)
    assert (rule.code, rule.active, rule.skus, rule.match_children) == ("losemittel", True, "SOLV-*", True)
    assert (rule.store_ids, rule.customer_groups) == ([store.id], ["retail", "B2B, large"])
    assert (rule.trigger, rule.template_id, rule.delay_minutes) == ("shipment.created", template.id, 2880)
    assert (rule.copy_to, rule.copy_method) == (["a@example.com", "b@example.com"], "copy")
    assert (rule.document_kinds, rule.optional, rule.repeat_days) == (["safety"], True, 14)
    assert rule.hours == {"days": ["mon", "sat"], "from": "22:00", "to": "06:00"}
    assert (rule.shows_block, rule.block_id) == (True, block.id)

    before = rule.updated_at, len(all_of(AuditEntry))
    assert "The rule is saved" in post_form(admin, page).words
    assert (all_of(Rule)[0].updated_at, len(all_of(AuditEntry))) == before


@one_database
def test_what_is_unticked_or_emptied_is_taken_off_the_rule(admin):
    values = {"store_ids": [make_store().id], "copy_to": ["a@example.com"], "document_kinds": ["gone"]}
    rule = make_rule(hours={"days": ["mon"], "from": "09:00", "to": "17:00"}, repeat_days=ONCE, **values)
    assert fields_of(admin.get(f"/rules/{rule.id}"))["document_kinds"] == ["gone"]
    post_form(admin, f"/rules/{rule.id}", store_ids=None, copy_to="", document_kinds=None, hours=None, repeat="always")
    assert (rule.store_ids, rule.copy_to, rule.document_kinds, rule.hours, rule.repeat_days) == ([], [], [], None, None)


def test_the_very_next_order_sees_a_saved_rule(admin):
    assert report(placed("1"))[0].queued == []
    page = create(admin)
    assert report(placed("2"))[0].queued == ["solvents"]
    post_form(admin, page, skus="OTHER")
    assert report(placed("3"))[0].queued == []


@one_database
def test_rules_of_one_name_get_codes_of_their_own(admin):
    for name in ("Care guide", "Care guide", "取扱説明書"):
        create(admin, name=name)
    assert [rule.code for rule in all_of(Rule)] == ["care-guide", "care-guide-2", "rule"]


@one_database
def test_each_mistake_is_shown_beside_its_field_and_all_that_was_typed_stays(admin):
    bad = {"name": "", "skus": '"A', "customer_groups": '"x', "delay": "-1", "body": "a\n{% if %}", "copy_to": "ann"}
    bad |= {"repeat_days": "0", "opens": "25:00", "closes": "noon", "block": ""}
    fine = {"hours": "y", "repeat": "days", "shows_block": "y", "subject": "Mine", "template": "new"}
    page = create(admin, days=None, **bad | fine)
    assert errors_of(page).keys() == {*bad, "days"}
    assert errors_of(page)["body"].startswith("Correct line 2")
    assert {name: fields_of(page)[name][0] for name in bad | fine} == bad | fine
    assert all_of(Rule) == all_of(Template) == []


@one_database
@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        ({"sends_email": None}, "sends_email", "at least one action"),
        ({"skus": "\n".join(map(str, range(50_001)))}, "skus", "at most 50,000"),
        ({"skus": "A" * 256}, "skus", "at most 255"),
        ({"delay": "4000", "delay_unit": "days"}, "delay", "ten years"),
        ({"copy_to": " ".join(f"a{n}@example.com" for n in range(21))}, "copy_to", "at most 20"),
        ({"template": "9" * 30}, "template", "choice"),
        ({"trigger": "order.cancelled"}, "trigger", "choice"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(admin, changes, field, words):
    assert words in errors_of(create(admin, **changes))[field]
    assert all_of(Rule) == []


@one_database
def test_a_store_that_was_deleted_meanwhile_does_not_widen_the_rule_unasked(admin):
    store = make_store()
    page = admin.get(f"/rules/{make_rule(store_ids=[store.id]).id}")
    delete_store(store)
    assert "is deleted" in errors_of(post_form(admin, page))["store_ids"]


@one_database
def test_an_action_that_is_off_is_not_checked_and_keeps_what_was_saved(admin):
    rule = make_rule(delay_minutes=90, pdfs={"sheet.pdf": PDF})
    template_id = rule.template_id
    post_form(
        admin,
        f"/rules/{rule.id}",
        sends_email=None,
        delay="x",
        template="new",
        shows_block="y",
        block="new",
        block_body="Hi",
    )
    assert (rule.sends_email, rule.delay_minutes, rule.template_id) == (False, 90, template_id)
    assert len(rule.attachments) == len(all_of(Template)) == 1
    (block,) = all_of(Block)
    assert (block.id, block.name, block.format, block.sections[0]["text"]) == (
        rule.block_id,
        "solvents",
        "sections",
        "Hi",
    )


@one_database
@pytest.mark.parametrize(
    ("skus", "words"),
    [
        ("A-1\r\n\r\n\u00a0A-2\u00a0\r\na-1\tA-3\r\n", "3 patterns read."),
        ('"PIPE-88,4 R"', "1 pattern read."),
        ('A\n"B\nC', "2 patterns read. Line 2 is left out. Close its quote."),
        ("A-1; A-2", "1 pattern read. A-1; A-2 is read as one pattern. Did you mean two?"),
    ],
)
def test_the_form_says_how_it_read_the_patterns_while_typing_and_once_saved(admin, skus, words):
    assert words_of(live_preview(admin, "/rules/new", skus=skus).css_first("#patterns")).startswith(words)
    assert words_of(create(admin, skus=skus).html.css_first("#patterns")).startswith(words)


def test_a_template_written_in_the_form_is_saved_with_the_rule_as_a_section(admin):
    dead = {"body": "[A](www.shop.example)", "shows_block": "y", "block": "new", "block_body": "[A](https://)"}
    assert errors_of(create(admin, template="new", subject="Read me", **dead)).keys() == {"body", "block_body"}
    create(admin, template="new", subject="Read me", body="**Hello** <you>")
    (template,), (rule,) = all_of(Template), all_of(Rule)
    assert (template.id, template.name, template.subject) == (rule.template_id, "Solvents", "Read me")
    assert template.sections == [{"type": "text", "id": "text", "text": "**Hello** <you>"}]
    assert "<strong>Hello</strong> &lt;you&gt;" in template.body


@one_database
def test_writing_a_template_or_block_in_the_form_needs_the_permission_for_templates(sign_in):
    manager = sign_in(permissions=["manage"])
    assert not manager.get("/rules/new").html.css('option[value^="new"]')
    page = create(manager, subject="a", body="b", shows_block="y", block="new", block_body="c")
    assert errors_of(page).keys() == {"template", "block"}
    assert not live_preview(manager, "/rules/new", template="new", subject="a", body="b").css("mail-frame")
    assert all_of(Template) == all_of(Block) == []


@one_database
def test_a_link_can_fill_in_the_skus_and_the_template(admin):
    template = make_template(code="safety")
    for name in (template.id, "safety"):
        fields = fields_of(admin.get("/rules/new", query_string={"skus": "A\nB", "template": name}))
        assert (fields["skus"], fields["template"]) == (["A\nB"], [str(template.id)])
    assert fields_of(admin.get("/rules/new?template=new-recall"))["template"] == ["new-recall"]


def test_the_second_of_two_editors_is_told_and_must_save_again(admin, sign_in):
    rule, colleague = make_rule(), sign_in("editor")
    mine = admin.get(f"/rules/{rule.id}")
    post_form(colleague, f"/rules/{rule.id}", skus="THEIRS")

    refused = post_form(admin, mine, skus="MINE", template="new-care")
    assert "Someone else saved this" in errors_of(refused)[""]
    assert (rule.skus, fields_of(refused)["skus"], len(all_of(Template))) == ("THEIRS", ["MINE"], 1)
    post_form(admin, refused)
    assert rule.skus == "MINE"


@one_database
def test_a_duplicate_has_the_same_fields_and_pdfs_and_starts_switched_off(admin):
    rule = make_rule(delay_minutes=60, pdfs={"sheet.pdf": PDF})
    post_form(admin, f"/rules/{rule.id}/duplicate")
    _, copy = all_of(Rule)
    assert (copy.name, copy.active, copy.delay_minutes) == ("Copy of solvents", False, 60)
    assert [each.file_name for each in (*rule.attachments, *copy.attachments)] == ["sheet.pdf"] * 2


@one_database
def test_a_rule_whose_template_is_deleted_says_so(admin):
    rule = make_rule(template=(template := make_template()))
    delete_content(template)
    assert "has no template, so its emails will fail" in admin.get(f"/rules/{rule.id}").words
    assert "No template" in admin.get("/rules").words


@one_database
def test_a_half_filled_form_gives_an_unsaved_rule_as_long_as_it_has_patterns(app):
    with app.test_request_context(method="POST", data={"skus": "A-*", "sends_email": "y", "delay": "soon"}):
        rule = rule_from_request()
        assert (rule.skus, rule.delay_minutes, rule.template_id, rule in db.session) == ("A-*", 0, None, False)
    with (
        app.test_request_context(method="POST", data={"name": "x"}),
        pytest.raises(UserError, match="at least one SKU"),
    ):
        rule_from_request()


@one_database
@pytest.mark.parametrize(
    ("starter", "promised"),
    [
        ("safety", {"document_kinds": ["safety"], "active": True, "optional": False}),
        ("manual", {"document_kinds": ["manual"]}),
        ("care", {"trigger": "shipment.created", "delay_minutes": 5 * 24 * 60, "optional": True}),
        ("recall", {"active": False, "optional": False}),
    ],
)
def test_a_starter_begins_with_the_settings_that_its_words_promise(admin, starter, promised):
    post_form(admin, f"/rules/new?template=new-{starter}", name="Mine", skus="A")
    (rule,) = all_of(Rule)
    assert {name: getattr(rule, name) for name in promised} == promised


@one_database
def test_a_pdf_of_its_own_stands_in_for_the_document_that_a_starter_asks_for(admin):
    post_form(admin, "/rules/new?template=new-safety", name="Mine", skus="A", attachments=upload("a.pdf", PDF))
    (rule,) = all_of(Rule)
    assert (len(rule.attachments), rule.document_kinds) == (1, [])
