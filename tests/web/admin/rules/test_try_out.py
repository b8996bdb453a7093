import pytest
from sqlalchemy import select

from pm.extensions.database import db
from pm.rules.models import Rule
from pm.setup.actions import delete_store
from tests.support.admin import errors_of, words_of
from tests.support.builders import (
    PDF,
    emails,
    line,
    make_block,
    make_document,
    make_rule,
    make_store,
    placed,
    report,
    set_settings,
    shipped,
)
from tests.support.forms import fields_of, live_preview, post_form, upload

one_database = pytest.mark.one_database
FORM = {
    "skus": "SOLV-*",
    "template": "new",
    "subject": "Order {{ order.number }}",
    "body": "[{{ customer.name }}] [{{ items | map: 'sku' | join }}]",
}
PRIVATE = "[{{ customer.email }}{{ order.attributes.gift }}{{ items.first.attributes.engraving }}]"


def send_test(client, path="/rules/new", **changes):
    return post_form(client, path, **FORM | {"send_test": "yes", "test_address": "me@example.com"} | changes)


def on_day(day, *args, **values):
    return placed(*args, placed_at=f"2026-01-{day:02}T10:00:00Z", **values)


def test_under_a_forced_test_recipient_a_test_goes_to_no_other_address(admin, mail, configure):
    report(placed())
    configure(test_mode_recipient="dev@example.com")
    assert "PM_TEST_MODE_RECIPIENT lets mail go to one address only: dev@example.com" in send_test(admin).words
    send_test(admin, test_address="dev@example.com")
    assert mail.recipients == ["dev@example.com"]


def test_a_rule_that_was_never_saved_is_sent_with_its_upload_to_the_typed_address_alone(admin, mail):
    report(placed())
    set_settings(test_mode="on", test_mode_recipient="diverted@example.com")
    page = send_test(admin, attachments=upload("sheet.pdf", PDF), copy_to="copy@example.com")

    assert (mail.recipients, mail.only.subject) == (["me@example.com"], "Order 1001")
    assert ("[Ann Lee] [SOLV-5]" in mail.only.text, mail.only.attachments) == (True, {"sheet.pdf": PDF})
    assert "A test on order 1001 is sent to me@example.com" in page.words
    assert (emails(), db.session.scalars(select(Rule)).all()) == ([], [])
    assert (fields_of(page)["body"], len(fields_of(page)["attachments"])) == ([FORM["body"]], 1)


@one_database
def test_a_saved_rule_is_tested_as_the_form_stands_and_stays_as_it_was(admin, mail):
    rule = make_rule(skus="OTHER", pdfs={"old.pdf": PDF})
    report(placed())
    page = send_test(admin, f"/rules/{rule.id}", attachments=None)
    assert ("[SOLV-5]" in mail.only.text, mail.only.attachments) == (True, {})
    assert (rule.skus, len(rule.attachments)) == ("OTHER", 1)
    assert "The rule is saved" in post_form(admin, page).words


def test_the_newest_matching_order_in_the_rules_stores_is_used(admin, mail):
    store = make_store("de")
    report(
        on_day(2, "wanted", store="de"),
        on_day(1, "older", store="de"),
        on_day(3, "x", "OTHER", store="de"),
        on_day(4, "elsewhere"),
    )
    send_test(admin, store_ids=store.id)
    assert mail.only.subject == "Order wanted"


def test_without_a_match_the_newest_order_of_those_stores_goes_with_no_items_and_a_warning(admin, mail):
    store = make_store("de")
    report(on_day(2, "newest", "OTHER", store="de"), on_day(1, "older", "OTHER", store="de"), on_day(3, "elsewhere"))
    page = send_test(admin, store_ids=store.id)
    assert (mail.only.subject, "[Ann Lee] []" in mail.only.text) == ("Order newest", True)
    assert "No order matches this rule" in words_of(page.html.css_first("#test-result .alert-warning"))


@one_database
def test_with_no_order_but_a_deleted_stores_nothing_is_sent(admin, mail):
    store = make_store("de")
    report(placed(store="de"))
    delete_store(store)
    assert "no order yet" in errors_of(send_test(admin))["test_address"]
    assert mail.received == []


@one_database
def test_the_librarys_documents_go_along_and_a_missing_one_stops_the_test(admin, mail):
    make_document("sheet", skus="SOLV-5")
    report(placed("1", "SOLV-5", "SOLV-9"))
    assert "SOLV-9 (safety, en_US)" in errors_of(send_test(admin, document_kinds="safety"))["test_address"]
    shown = live_preview(admin, "/rules/new", **FORM, document_kinds="safety")
    assert "This email would fail. A document is missing" in words_of(shown)

    narrower = {"skus": "SOLV-5", "document_kinds": "safety", "body": "{{ documents.first.title }}"}
    send_test(admin, **narrower)
    assert (mail.only.attachments, mail.only.text.splitlines()[0]) == ({"sheet.pdf": PDF}, "Sheet")
    assert words_of(live_preview(admin, "/rules/new", **FORM | narrower).css_first(".mail-details")) == "sheet.pdf"


@one_database
@pytest.mark.parametrize(("more", "shown"), [([], "[]"), (["log"], "[ann@example.comyesAnn]")])
def test_buyers_data_is_blank_in_tests_and_previews_without_the_permission_for_the_log(sign_in, mail, more, shown):
    report(placed(attributes={"gift": "yes"}, lines=[line(attributes={"engraving": "Ann"})]))
    client, block = sign_in(permissions=["manage", "templates", *more]), make_block(PRIVATE)
    send_test(client, body=PRIVATE)
    previews = [
        live_preview(client, "/rules/new", **FORM | {"body": PRIVATE}, shows_block="y", block=block.id),
        live_preview(client, "/templates/new", format="html", body=PRIVATE),
        live_preview(client, f"/blocks/{block.id}"),
    ]
    frames = [frame.attributes["data-html"] for each in previews for frame in each.css("mail-frame")]
    assert [shown in html for html in (mail.only.html, *frames)] == [True] * 5


@one_database
def test_a_test_has_the_orders_shipment_and_an_opt_out_link_that_does_nothing(admin, mail):
    report(placed(), shipped("1001", "1", tracking=[{"carrier": "DHL", "number": "JJD1"}]))
    send_test(admin, trigger="shipment.created", optional="y", body="{{ shipment.tracking.first.number }}")
    assert "JJD1" in mail.only.text
    assert "/unsubscribe/test" in mail.only.message["List-Unsubscribe"]


@one_database
@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"test_address": ""}, "Enter the address"),
        ({"test_address": "me@example.com, you@example.com"}, "is no email address"),
        ({"test_address": "gone@example.com"}, "550 5.1.1"),
        ({"body": "{{ 1 | divided_by: 0 }}"}, "could not be rendered"),
    ],
)
def test_a_test_that_cannot_go_says_why(admin, mail, changes, words):
    report(placed())
    mail.on["RCPT"] = lambda address: "550 5.1.1 unknown" if address.startswith("gone") else None
    assert words in errors_of(send_test(admin, **changes))["test_address"]
    assert mail.received == []


@one_database
def test_a_new_installation_is_told_what_a_test_needs_and_still_gets_a_preview(admin):
    steps = "Set up the mail server Enter a sender address Connect your shop Get a first order"
    assert steps in admin.get("/rules/new").words
    shown = live_preview(admin, "/rules/new", **FORM)
    assert ("There is no order yet" in words_of(shown), shown.css_first(".mail-text").text()[:5]) == (True, "[] []")
    report(placed())
    assert "Set up the mail server first" in errors_of(send_test(admin))["test_address"]
