import html
import random
from datetime import UTC, datetime

import pytest
import time_machine

from pm.content import sandbox
from pm.content.filters import dates
from pm.orders.models import Order
from pm.rendering.context import RenderContext
from pm.stores.models import Store

INSTANT = datetime(2027, 1, 5, 2, 30, tzinfo=UTC)
ITEMS = [
    {"sku": "A", "name": "Salt & Pepper", "qty": 2, "price": "19.90", "attributes": {"colour": "red"}},
    {"sku": None, "name": "Gift", "qty": 1, "price": None, "attributes": {}},
    {"sku": "C", "name": "Rope", "qty": 0.1, "price": "5.00", "attributes": {"size": "L"}},
]


def render(source, timezone="America/New_York", locale="en_US", as_html=True, name="O'Neill"):
    store = Store(name="Shop", url="https://shop.example", locale=locale, currency="USD", timezone=timezone)
    order = Order(number="7", email="a@example.com", first_name=name, placed_at=INSTANT, total="40.30", attributes={})
    names = "{% assign item = items.first %}{% assign name = customer.first_name %}"
    return RenderContext(order, store, "Rule", ITEMS).render(names + source, as_html)


CASES = {
    "{{ item.price }} {{ item.price | times: item.qty | money }}": "19.90 $39.80",
    "{% if item.price == 19.90 and item.price >= 19.9 and items.last.qty == 0.1 %}y{% endif %}": "y",
    "{% case item.price %}{% when 19.9 %}y{% endcase %}": "y",
    "{{ 0.1 | plus: 0.2 }} {{ 1.5 | times: 2 }} {{ 7 | divided_by: 2 }} {{ -7 | modulo: 2 }}": "0.3 3.0 3 1",
    "{{ 2.5 | round }} {{ 2.675 | round: 2 }} {{ 0.125 | money }}": "3 2.68 $0.13",
    "{{ items | sum: 'price' }} {{ items | where: 'price', 19.9 | size }}": "24.9 1",
    "{{ items | sort: 'price' | map: 'sku' | join: ',' }} {{ items | map: 'sku' }}": "C,A, AC",
    "{{ items | map: 'price' | compact | sort_natural | join }}": "5.00 19.90",
    "{{ name | append: '!' | truncate: 5 }} {{ name | truncate: 7 }}": "O&#39;... O&#39;Neill",
    "{{ items | map: 'name' | join: '<br>' }}": "Salt &amp; Pepper<br>Gift<br>Rope",
    "{% capture c %}{{ item.name }}{% endcapture %}{{ c | size }} {{ c | url_encode }}": "13 Salt+%26+Pepper",
    "{% capture c %}{{ item.name }}{% endcapture %}{% if c == item.name and c contains '& P' %}y{% endif %}": "y",
    "{% capture c %}<b>{{ name }}</b>&nbsp;{% endcapture %}{{ c }}|{{ c | strip_html }}": (
        "<b>O&#39;Neill</b>&nbsp;|O&#39;Neill&nbsp;"
    ),
    "{{ item.name | prepend: '<i>' | replace: '&', '<br>' }}": "<i>Salt <br> Pepper",
    "{{ item.name | escape | escape }} {{ '<b>' | escape }}": "Salt &amp; Pepper &lt;b&gt;",
    "{{ item.name | append: '\n' | newline_to_br }}": "Salt &amp; Pepper<br />\n",
    "{{ 'See <a href=x>this</a>' | truncate: 12 }}{{ 'See <a href=x>' | truncatewords: 2 }}": "See ...See ...",
    "{% case order.attributes.note %}{% when blank %}none{% else %}some{% endcase %}": "none",
    "{% case name %}{% when 'x', blank %}none{% else %}some{% endcase %}": "some",
    "{% if order.placed_at <= order.placed_at and '2020-01-01' < now and today <= now %}y{% endif %}": "y",
    "{% if order.placed_at >= '2027-01-04' and order.placed_at < '2027-01-05' %}y{% endif %}": "y",
    "{% if now < today or nothing > now %}y{% endif %}": "",
    "{{ name | append: customer.last_name }}": "O&#39;Neill",
    "{% if order.attributes.note != blank or blank != nothing or name == blank %}y{% endif %}": "",
    "{{ item.attributes.size }}{{ item.attributes.first }}{{ item.attributes.last }}": "",
    "{{ items.last.attributes.size }} {{ item.attributes | size }}": "L 1",
    "{% assign k = 'name' %}{{ [k] }}": "O&#39;Neill",
    "{{ '2027-01-05' | datetime: 'MMMM d' }} {{ 'March 14, 2027' | date: '<b>%-d</b>' }}": "January 5 <b>14</b>",
    "{{ order.placed_at | date: '%s' | plus: 3600 | datetime: 'd HH:mm' }}": "4 22:30",
    "{{ 'soon' | datetime }}{{ nothing | date: '%Y' }}{{ order.attributes.day | datetime }}": "soon",
}


@pytest.mark.parametrize(("source", "expected"), CASES.items())
def test_a_template_gives_what_its_author_expects(source, expected):
    assert render(source) == expected


@pytest.mark.parametrize("value", ["order.placed_at", "'now'", "now", "1799116200", "'2027-01-05T02:30:00Z'"])
def test_one_instant_is_shown_in_each_stores_own_time(value):
    source = f"{{{{ {value} | date: '%d %H:%M' }}}}|{{{{ {value} | datetime: 'dd HH:mm' }}}}|{{{{ today }}}}"
    with time_machine.travel(INSTANT, tick=False):
        assert render(source, "Australia/Sydney") == "05 13:30|05 13:30|2027-01-05"
        assert render(source, "America/Los_Angeles") == "04 18:30|04 18:30|2027-01-04"


def test_months_and_days_are_named_in_the_buyers_language():
    assert render("{{ '2027-01-05' | date: '%A %-d %B, %%B' }}", locale="fr_FR") == "mardi 5 janvier, %B"
    assert render("{{ '2027-01-05' | date: '%-d %B' }} {{ '2027-01-05' | date: '%B' }}", locale="pl_PL") == (
        "5 stycznia styczeń"
    )


ON_NUMBERS = ["abs", "ceil", "floor", "round: 1", "money"]
ON_NUMBERS += [f"{name}: 1.5" for name in ["at_least", "at_most", "divided_by", "minus", "modulo", "plus", "times"]]
ON_TEXT = [
    "capitalize",
    "downcase",
    "upcase",
    "strip",
    "lstrip",
    "rstrip",
    "squish",
    "strip_newlines",
    "strip_html",
    "url_decode",
]
ON_TEXT += ["url_encode", "size", "truncate: 9", "truncatewords: 2", "slice: 1, 12", "default: name", "escapejs"]
ON_TEXT += ["append: name", "prepend: name", "split: '&' | join: name", "split: '' | reverse | join: ''"]
ON_TEXT += [f"remove{which}: '&'" for which in ("", "_first", "_last")]
ON_TEXT += [f"replace{which}: ';', name" for which in ("", "_first", "_last")]
ON_TEXT += ["base64_encode | base64_decode", "base64_url_safe_encode | base64_url_safe_decode"]
ON_HTML = ["escape", "escape_once", "newline_to_br"]
ON_LISTS = [
    f"{name}: 'KEY'"
    for name in ["compact", "find", "find_index", "has", "map", "reject", "sort", "sort_natural", "sum"]
]
ON_LISTS += ["uniq: 'KEY'", "where: 'KEY'", "with_sku: 'A'", "concat: items", "first", "last", "join", "reverse"]


def test_the_lists_of_filters_in_these_tests_are_complete():
    steps = "|".join(ON_NUMBERS + ON_TEXT + ON_HTML + ON_LISTS).split("|")
    assert {step.split(":")[0].strip() for step in steps} | set(dates.FILTERS) == set(sandbox.parse("").env.filters)


@pytest.mark.parametrize(
    ("variable", "literal", "steps"),
    [
        ("item.price", "19.90", ON_NUMBERS),
        ("order.total", "40.30", ON_NUMBERS),
        ("item.qty", "2", ON_NUMBERS + ON_TEXT),
        ("items.last.qty", "0.1", ON_NUMBERS + ON_TEXT),
        ("item.price", "'19.90'", ON_TEXT),
        ("order.number", "'7'", ON_NUMBERS + ON_TEXT),
        ("item.name", "'Salt & Pepper'", ON_TEXT),
        ("customer.email", "'a@example.com'", ON_TEXT),
        ("customer.last_name", "''", ON_NUMBERS[:4] + ON_TEXT),
    ],
)
def test_every_filter_treats_a_variable_like_a_literal_of_its_type(variable, literal, steps):
    for step in steps:
        if (variable, step) != ("item.price", "size"):  # a number has no size
            shown = render(f"{{{{ {variable} | {step} }}}}")
            assert html.unescape(shown) == render(f"{{{{ {literal} | {step} }}}}", as_html=False), step


@pytest.mark.parametrize("key", ITEMS[0])
def test_every_list_filter_works_on_every_property_of_the_items(key):
    for step in ON_LISTS:
        assert render(f"{{{{ items | {step.replace('KEY', key)} | size }}}}").isdigit(), step


def random_chains(steps):
    chance = random.Random(13)
    parts = ["<i>", "</i>", "&", "&lt;", "&amp;", '"', "'", " ", "\n", "a", "ß", ";", "%3Ci%3E", "<", ">"]
    for _ in range(400):
        chain = "".join(
            chance.choice(["{% assign v = v | STEP %}", "{% capture v %}{{ v | STEP }}{% endcapture %}"]).replace(
                "STEP", chance.choice(steps)
            )
            for _ in range(4)
        )
        yield "{% assign v = name %}" + chain + "{{ v }}", "".join(chance.choices(parts, k=8))


def test_a_buyers_text_is_escaped_exactly_once_through_any_chain_of_filters():
    for source, name in random_chains(ON_TEXT):
        shown = render(source, name=name)
        assert not set(shown) & set("<>\"'"), (source, name)
        assert html.unescape(shown) == render(source, name=name, as_html=False), (source, name)


def test_the_authors_markup_stays_markup_beside_a_buyers_text():
    keeping = ["append: name", "prepend: name", "strip", "downcase", "squish", "newline_to_br", "truncate: 9999"]
    keeping += ["replace: '&', name", "remove: ';'", "split: 'a' | join: name", "slice: 0, 9999", "default: name"]
    for source, name in random_chains(keeping):
        shown = render(source.replace("= name %}", "= name | prepend: '<u>' | append: '</u>' %}", 1), name=name)
        assert [shown.count("<u>"), shown.count("</u>")] == [1, 1], (source, name)
        assert not set(shown.replace("<u>", "").replace("</u>", "").replace("<br />", "")) & set("<>\"'"), source


@pytest.mark.parametrize("step", ["plus", "round: 9999999", "truncate: nil"])
def test_a_filter_with_wrong_arguments_is_named_with_its_line(step):
    with pytest.raises(sandbox.TemplateError, match=f"line 2: {step.split(':')[0]} cannot work"):
        render(f"\n{{{{ 1.5 | {step} }}}}")


def test_a_subject_shows_no_entities_even_where_its_author_escapes():
    assert render("{{ item.name | escape }}, {{ name | escape_once }}", as_html=False) == "Salt & Pepper, O'Neill"
