import pytest
from sqlalchemy import select

from pm.documents.models import Document
from pm.errors import UserError
from pm.extensions.database import db
from pm.rules.models import Rule
from pm.setup.exporting import export_setup
from pm.setup.importing import import_setup

pytestmark = pytest.mark.one_database
BRAND = '{ field = "item.brand", in = ["Acme"] }'
COUNTRY = '{ field = "order.country", in = ["DE"] }'


def imported(tmp_path, when, skus="A", section="rules"):
    rest = 'success_block = ""' if section == "rules" else 'kind = "safety"'
    skus = f'skus = "{skus}"' if skus else ""
    (path := tmp_path / "setup.toml").write_text(f'[[{section}]]\ncode = "x"\n{rest}\n{skus}\nwhen = [{when}]')
    import_setup(path)
    db.session.commit()
    return db.session.scalar(select(Rule if section == "rules" else Document))


def nested(depth):
    return "{ any = [" * depth + BRAND + "] }" * depth


@pytest.mark.parametrize(
    ("when", "refusal"),
    [
        (
            '{ field = "item.catgory", in = ["A"] }',
            "when[0].field: There is no field item.catgory. Use: item.cat",
        ),
        ('{ field = "item.attributes.", in = ["A"] }', "when[0].field: There is no field"),
        ('{ in = ["A"] }', "when[0].field: Choose a field"),
        ('{ field = "item.sku", is = "A" }', "when[0].is: There is no such key"),
        ('{ field = "item.sku" }', "when[0]: Give each condition one test"),
        ('{ field = "item.sku", in = ["A"], not_in = ["B"] }', "when[0]: Give each condition one test"),
        ('{ field = "item.sku", not_in = [" "] }', "when[0].not_in: Enter at least one value"),
        ('{ field = "item.sku", in = [["A"]] }', "when[0].in: Give a text"),
        ('{ field = "item.sku", in = ["A"], or_unknown = "no" }', "when[0].or_unknown: Give true or false"),
        ('{ field = "item.brand", at_least = 1 }', "when[0].at_least: This field is a text"),
        ('{ field = "item.qty", in = ["1"] }', "when[0].in: This field is a number"),
        ('{ field = "item.qty", at_least = true }', "when[0].at_least: Enter a number"),
        ('{ field = "item.qty", at_least = nan }', "when[0].at_least: Enter a number"),
        ('{ field = "item.qty", at_least = 3, at_most = 2 }', "when[0]: Nothing lies in this range"),
        ('{ field = "item.sku", between = ["A10", "A9"] }', "when[0].between: Nothing lies in this range"),
        ('{ field = "item.sku", between = ["A1"] }', "when[0].between: Give the first and the last"),
        ('{ field = "item.sku", between = ["A1*", "A2*"] }', "when[0].between: A range takes no *"),
        ('{ field = "order.country", in = ["Germany"] }', "when[0].in: Germany is no country code"),
        (BRAND + ', { any = [{ field = "order.total", at_most = "lots" }] }', "when[1].any[0].at_most: Enter a number"),
        ("{ all = [] }", "when[0].all: Give a list of at least one"),
        (f'{{ field = "item.sku", any = [{BRAND}] }}', "when[0]: A group has only"),
        ('"item.sku"', "when[0]: Give a condition"),
        (nested(4), "when[0].any[0].any[0].any[0].any: Put groups at most three deep"),
        pytest.param(", ".join([BRAND] * 201), "when[200]: Use at most 200", id="too many"),
    ],
)
def test_a_condition_that_cannot_be_right_is_refused_with_its_place(app, tmp_path, when, refusal):
    with pytest.raises(UserError) as raised:
        imported(tmp_path, when)
    assert str(raised.value).startswith(f'rules "x", {refusal}')


@pytest.mark.parametrize(
    "when",
    [
        "",
        COUNTRY,
        '{ field = "item.brand", not_in = ["Acme"] }',
        '{ field = "item.qty", at_least = 1 }',
        '{ field = "item.brand", in = ["Acme"], or_unknown = true }',
        f"{{ any = [{BRAND}, {COUNTRY}] }}",
    ],
)
def test_skus_are_needed_unless_every_way_names_the_item(app, tmp_path, when):
    with pytest.raises(UserError, match='rules "x", skus: '):
        imported(tmp_path, when, skus="")


def test_a_document_takes_only_conditions_on_the_item(app, tmp_path):
    with pytest.raises(UserError, match=r"when\[0\].field: A document belongs to a product"):
        imported(tmp_path, COUNTRY, section="documents")


@pytest.mark.parametrize("section", ["rules", "documents"])
def test_untidy_conditions_are_stored_tidily_and_survive_an_export(app, tmp_path, section):
    untidy = '{ field = " Item.Tag", in = [" a ", "A", 1.10, 7], or_unknown = false }, '
    untidy += '{ field = "item.price", at_most = 9.90 }'
    row = imported(tmp_path, f"{untidy}, {nested(3)}", skus="", section=section)
    when = row.when
    assert when[:2] == [{"field": "item.tag", "in": ["a", "1.10", "7"]}, {"field": "item.price", "at_most": "9.90"}]
    path = export_setup(tmp_path / "out")
    imported(tmp_path, "", section=section)
    import_setup(path)
    assert (row.skus, row.when) == ("", when)
