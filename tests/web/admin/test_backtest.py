import pytest
from selectolax.lexbor import LexborHTMLParser

from pm.rules.ruleset import rules_by_id
from tests.reports.builders import load
from tests.support.admin import words_of
from tests.support.builders import ago, emails, make_store, make_template, order

pytestmark = pytest.mark.one_database
FORM = {"skus": "SOLV-*", "sends_email": "y", "trigger": "order.placed"}


def post(client, path="/rules/backtest", **fields):
    response = client.post(path, data=FORM | fields)
    assert response.status_code == 200
    return LexborHTMLParser(response.text).body


def test_an_unsaved_form_is_backtested_as_it_stands_and_nothing_is_kept(admin):
    store = make_store("de")
    load(order("1", store="de"), order("2"), order("3", "THINNER-1"))
    words = words_of(post(admin, skus="SOLV-*\nTHINER-1\nTHINNER-1\nZZZ", store_ids=store.id))
    assert "Orders 1 Buyers 1" in words
    assert "3 patterns matched nothing THINER-1 Nearest SKU: THINNER-1 THINNER-1 THINNER-1 was sold, but only" in words
    assert "ZZZ No SKU is like it." in words
    assert (emails(), rules_by_id()) == ([], {})


def test_the_chart_has_every_week_of_the_last_two_years_with_orders(admin):
    ages = {"1": 0, "2": 0, "3": 2, "long ago": 300, "mistyped": -5_000}
    load(*(order(number, placed_at=ago(weeks=weeks)) for number, weeks in ages.items()))
    weeks = [words_of(cell) for cell in post(admin).css("details td:last-child")]
    assert weeks == ["0"] * 103 + ["1", "0", "2"]


def test_an_example_is_previewed_with_its_own_order(admin):
    template = make_template()
    load(*(order(str(number), placed_at=ago(days=number)) for number in range(1, 8)))
    buttons = post(admin).css("[data-post]")
    assert [each.attrs["aria-label"] for each in buttons] == [f"Preview order {number}" for number in range(1, 6)]
    preview = post(admin, buttons[2].attrs["data-post"], template=template.id)
    assert words_of(preview.css_first(".mail-subject")) == "Subject: Order 3"


def test_without_the_log_permission_a_backtest_gives_counts_only(sign_in):
    load(order("A-77001"))
    answer = post(sign_in(permissions=["manage"]))
    assert "Orders 1 Buyers 1" in words_of(answer)
    assert not any(secret in answer.html for secret in ("A-77001", "ann@", "data-post"))


def test_a_backtest_that_cannot_tell_anything_says_what_to_do(admin):
    assert words_of(post(admin, skus=" ")) == "Enter at least one SKU or pattern."
    assert "There are no stored orders to try it on." in words_of(post(admin))


def test_a_suggested_sku_comes_as_a_pattern_that_reads_back_as_itself(admin):
    load(order("1", "PIPE-88,4 R"))
    expected = {"sku": "PIPE-88,4 R", "name": "Product PIPE-88,4 R", "pattern": '"PIPE-88,4 R"'}
    assert admin.get("/rules/skus?q=pipe").json == [expected]
    assert admin.get("/rules/skus?q=%00").json == []
