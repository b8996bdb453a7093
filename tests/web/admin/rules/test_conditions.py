"""What the forms of rules and documents do with the conditions that the builder posts."""

import json

import pytest
from sqlalchemy import select

from pm.documents.models import Document
from pm.extensions.database import db
from pm.rules.models import Rule
from tests.support.admin import errors_of, rows_of, words_of
from tests.support.builders import line, make_document, make_rule, make_template, placed, report
from tests.support.forms import filled_in, live_preview, post_form

SANDERS = {"field": "item.category", "in": ["Sanders"]}
LOT = {"field": "item.attributes.lot", "in": ["L1"]}


def stored(model=Rule):
    db.session.commit()
    return db.session.scalars(select(model)).one()


def sell():
    sander = line("OS-1", categories=["Tools > Sanders"], brand="Tarnby", attributes={"Lot": "L1"})
    report(placed("1", lines=[sander], country="DE"), placed("2", "SOLV-5", country="DK"))


def new_rule(*rows, **changes):
    return {"name": "Sanders", "template": str(make_template().id), "when": json.dumps(rows)} | changes


def test_typed_conditions_are_saved_without_skus_and_outlast_the_next_save(admin):
    typed = {"any": [{"field": "item.brand", "in": 'Acme, "Nut, Bolt", '}, SANDERS | {"or_unknown": False}]}
    post_form(admin, "/rules/new", **new_rule(typed, {"field": "order.total", "at_least": "19.90"}))
    post_form(admin, f"/rules/{stored().id}", name="Renamed")
    assert (stored().name, stored().skus) == ("Renamed", "")
    assert stored().when == [
        {"any": [{"field": "item.brand", "in": ["Acme", "Nut, Bolt"]}, SANDERS]},
        {"field": "order.total", "at_least": "19.90"},
    ]
    assert "the category is Sanders" in " ".join(rows_of(admin.get("/rules?q=bolt"))[0])


@pytest.mark.parametrize(
    ("when", "words"),
    [
        (json.dumps([SANDERS, {"any": [{"field": "item.qty", "at_least": "x"}]}]), "Condition 2.1: Enter a number"),
        (json.dumps([{"field": "item.brand", "in": ""}]), "Condition 1: Enter at least one value"),
        (json.dumps([{"field": "order.country", "in": "DE"}]), "could match every product"),
        ("[]", "Enter at least one SKU"),
        ("{", "could not be read"),
        ("[" * 100_000, "could not be read"),
        ("null", "Give a list"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_refused_with_its_place_and_what_was_typed_stays(admin, when, words):
    page = post_form(admin, "/rules/new", **new_rule(when=when))
    (error,) = errors_of(page).values()
    assert words in error
    assert page.html.css_first("#when-rows").attributes["value"] == when
    assert db.session.scalar(select(Rule)) is None


@pytest.mark.parametrize(("trigger", "warns"), [("order.placed", True), ("shipment.created", False)])
def test_the_form_reads_the_rule_back_and_warns_of_a_fact_that_comes_too_late(admin, trigger, warns):
    words = words_of(
        live_preview(admin, "/rules/new", **new_rule(SANDERS, LOT, trigger=trigger)).css_first("#when-reading")
    )
    assert "the category is Sanders and the lot is L1" in words
    assert ("not known until the order ships: the lot" in words) == warns


def test_the_backtest_and_send_test_use_the_unsaved_conditions(admin, mail):
    sell()
    changes = new_rule(SANDERS, test_address="me@example.com")
    backtest = admin.post("/rules/backtest", data=filled_in(admin.get("/rules/new"), changes))
    assert "OS-1" in backtest.text
    assert "SOLV-5" not in backtest.text
    post_form(admin, "/rules/new", send_test="1", **changes)
    assert mail.only.subject == "Order 1"


def test_a_backtest_does_not_run_without_a_condition_that_has_a_mistake(admin):
    sell()
    changes = new_rule({"field": "item.brand", "in": ""}, skus="*")
    assert "Condition 1" in admin.post("/rules/backtest", data=filled_in(admin.get("/rules/new"), changes)).text


def test_a_copy_has_the_conditions(admin):
    rule = make_rule(when=[LOT])
    assert json.loads(filled_in(admin.get(f"/rules/{rule.id}/duplicate"), {})["when"][0]) == [LOT]


def test_a_document_takes_conditions_on_the_item_alone(admin):
    path = f"/documents/{make_document().id}"
    of_order = json.dumps([{"field": "order.country", "in": "DE"}])
    assert "use a field of the item" in errors_of(post_form(admin, path, when=of_order))["when"]
    assert "the category is Sanders" in words_of(live_preview(admin, path, when=json.dumps([SANDERS])))
    post_form(admin, path, skus="", when=json.dumps([SANDERS]))
    assert stored(Document).when == [SANDERS]
    assert "the category is Sanders" in " ".join(rows_of(admin.get("/documents"))[0])


@pytest.mark.parametrize(
    ("field", "typed", "values"),
    [
        ("item.category", "", ["Tools", "Tools > Sanders"]),
        ("item.brand", "ARN", ["Tarnby"]),
        ("item.sku", "os", ["OS-1"]),
        ("item.name", "os-", ["Product OS-1"]),
        ("item.name", "%", []),
        ("order.country", "d", ["DE", "DK"]),
        ("item.attributes.", "", ["lot"]),
        ("item.attributes.LOT", "", ["L1"]),
        ("customer.email", "ann", []),
        ("nonsense", "", []),
    ],
)
def test_real_values_are_suggested(admin, field, typed, values):
    sell()
    assert admin.get("/conditions/values", query_string={"field": field, "q": typed}).json == values


def test_an_attributes_values_are_suggested_only_to_those_who_may_see_buyers(sign_in):
    sell()
    assert sign_in(permissions=["manage"]).get("/conditions/values?field=item.attributes.lot").json == []


def test_the_languages_and_the_sender_are_checked_and_saved(admin):
    page = post_form(admin, "/rules/new", **new_rule(SANDERS, fallback_locale="klingon", reply_to="nobody"))
    assert len(errors_of(page)) == 2
    post_form(admin, page, fallback_locale="de-at", reply_to="", document_language="country")
    assert (stored().fallback_locale, stored().reply_to, stored().document_language) == ("de_AT", None, "country")
