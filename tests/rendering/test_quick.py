"""The quick way must give what the plain way gives, or give up."""

from dataclasses import replace
from datetime import UTC, datetime
from random import Random
from types import SimpleNamespace

import pytest

from benchmarks.message import BODY, SUBJECT
from pm.content import sandbox
from pm.content.models import Template
from pm.content.quick.run import Unusual
from pm.content.starters import starters
from pm.documents.models import Document, Revision
from pm.orders.models import EventType, Order
from pm.outbox.models import REMINDER
from pm.rendering import emails, quick
from pm.rendering.attachments import AttachedFile
from pm.rendering.context import RenderContext
from pm.rendering.emails import render_email, render_plainly, render_quickly
from pm.rendering.links import PersonalLinks
from pm.stores.models import Store

URL = "https://shop.example/?a=1&b=2"
ORDINARY = [
    *("Ann", "Zoë", "b", "amp;", "O'Neil & Sons", '"q"', "<b>x</b>", "&lt;", "&#x41;", "a  b", "1\xa0€", "\u200f٣"),
    *("-->", "</style>", "{{ x }}", "%s \\1", "cid:logo", "😀", ".", "=", "x" * 1_200, "display:none", "item", ""),
    *("#top", URL, "ann@example.com", "mailto:ann@example.com"),
]
NASTY = [" ", " a", "a ", "\n", "a\nb", "a\r\nb", "a\tb", "\xa0", "\u200b", "\ufeffa", "a\ufdd0b", "a\0b", "\ud800"]
VALUES = [
    *("customer.first_name", "customer.last_name", "customer.name", "order.number", "item.name", "item.sku", "kept"),
    *("item.qty", "item.price", "item.total | money", "items.size", "items.first.name", "items[1].sku", "missing.x"),
    *("customer.last_name | default: 'there'", "customer.first_name | upcase | truncate: 9", "forloop.index", "item"),
    *("items | map: 'name' | join: ', '", "items | map: 'sku'", "order.placed_at | date: '%B %Y'", "forloop.last"),
    *("order.response_url", "documents.first.url", "order.lines.last.name", "order[key].size", "order.attributes.size"),
    *("kept | append: '<br>'", "item.name | newline_to_br", "1 | divided_by: item.qty", "forloop.parentloop.index"),
    *("order | map: 'lines' | size", "partial"),
]
CONDITIONS = ["item.sku", "customer.first_name != blank", "items.size > 1 and kept", "forloop.first", "missing"]
# ¤ stands for an output, § for more of the template, and ¿ for a condition.
USUAL = [
    *("¤", "¤", " ¤ ", "¤¤", "text", "\n", "\r\n", " ", "&amp;", "<br>", "<p>§</p>", "<p>", "<b>§", "</b>", "</body>"),
    *("<div class='item'>§</div>", "<table>§<tr><td>§</td></tr>§</table>", "<ol><li>§<li>§</ol>", "<pre>§</pre>"),
    *('<a href="¤">§</a>', "<a href='mailto:¤'>¤</a>", '<a href="¤">\n<img src="¤" alt="¤">\n</a>', "<p hidden>§</p>"),
    '<a href="{{ customer.first_name }}">{{ customer.first_name }}</a>',
    "<style>.item, b:empty, p:first-child { color: red } a:hover { top: 0 }</style>",
    *("{% if ¿ %}§{% elsif ¿ %}§{% else %}§{% endif %}", "{% unless ¿ %}§{% endunless %}", "{%- if ¿ %} {% endif -%}"),
    *("{% for item in items %}§{% else %}§{% endfor %}", "{% for kept in (1..3) reversed limit: 2 %}§{% endfor %}"),
    *("{% assign kept = item.name %}", "{% assign key = 'lines' %}", "{% capture kept %}§{% endcapture %}"),
    *("{% comment %}¤{% endcomment %}", "{% liquid\nassign item = items.last\necho item.name %}"),
]
ODD = [
    """<style>.item { color: red }</style><noscript><a title="</noscript><p class='¤'>">x""",
    *('<p class="¤">§</p>', '<p style="¤">§</p>', "<a href=¤>§</a>", "<p ¤>§</p>", "<¤>", "</¤>", "&¤", "&am¤", "<"),
    *("<!-- ¤ -->", "<style>¤ { color: red }</style>", "<title>¤</title>", "<textarea>§</textarea>", "<script>§"),
    *("<style>a[href^='#'] { display: none }</style><a href='¤'>x</a>", "<svg>§</svg>", "<noscript>§</noscript>"),
    *('<ol start="¤"><li>x</ol>', '<body lang="¤">', "<frameset>", "<plaintext>", "<select>§", "{% break %}"),
    *("{% cycle 1, 2 %}", "{% raw %}{{ x }}{% endraw %}", "{{ 1 | unknown }}", "<table><colgroup>§"),
]


def random_source(random, depth=0):
    def expanded(character):
        if character == "§":
            return random_source(random, depth + 1) if depth < 2 else expanded("¤")
        if character == "¤":
            return "{{ " + random.choice(VALUES[:7] if random.random() < 0.5 else VALUES) + " }}"
        return random.choice(CONDITIONS) if character == "¿" else character

    pieces = (random.choice(ODD if random.random() < 0.04 else USUAL) for _ in range(random.randint(1, 4)))
    return "".join(map(expanded, "".join(pieces)))


def a_store(**values):
    return Store(**{"id": 1, "name": "A & B", "locale": "en_US", "currency": "EUR", "timezone": "UTC"} | values)


def a_context(text=lambda: "Zoë & Co", count=2, linked=False, **values):
    items = [
        {"sku": text(), "name": text(), "qty": qty + 1, "price": "1019.9", "attributes": {}} for qty in range(count)
    ]
    facts = dict.fromkeys(("parent_id", "unit_attributes", "brand", "url", "image_url", "categories", "price", "sku"))
    lines = [SimpleNamespace(id="1", name=text(), qty=1, attributes={}, **facts)]
    buyer = {"first_name": text(), "last_name": text(), "email": "ann@example.com"}
    order = Order(number=text(), placed_at=datetime(2027, 1, 5, tzinfo=UTC), attributes={}, **buyer)
    sheet = AttachedFile(
        Revision(file_name=text(), size=1, sha256="ab", number=1), Document(title=text()), linked=linked
    )
    usual = {"store": a_store(), "links": PersonalLinks("https://pm.example", "token"), "lines": lines}
    return RenderContext(order, rule_name="", items=items, attached_files=[sheet], **usual | values)


def random_context(random):
    look = {"colour": "#aa0000", "footer": "[Imprint](https://shop.example)", "url": URL, "logo": "logo", "name": "C"}
    return a_context(
        lambda: random.choice(NASTY if random.random() < 0.04 else ORDINARY),
        count=random.choice([0, 2, 2]),
        linked=random.random() < 0.3,
        store=a_store(**dict(random.sample(sorted(look.items()), random.choice([0, 0, 1])))),
        locale=random.choice(["en_US", "en_US", "de_DE"]),
        trigger=random.choice([None, None, REMINDER]),
        asks_for_answer=random.random() < 0.3,
        with_links=random.random() < 0.8,
    )


def a_template(body, subject="Hello"):
    return Template(subject=subject, body=body, variants=[])


def is_quick_and_alike(template, context, opt_out_url=None):
    try:
        rendered = render_quickly(template, context, opt_out_url)
    except Unusual:
        return False
    assert rendered == render_plainly(template, context, opt_out_url), template.body
    return True


@pytest.mark.parametrize("seed", range(3))
def test_both_ways_give_the_same_for_random_templates_and_buyers(seed):
    random, taken = Random(seed), 0
    for _ in range(100):
        template = a_template(random_source(random), random.choice([SUBJECT, "{{ customer.name }}", "{{ missing }}"]))
        for _ in range(3):
            taken += is_quick_and_alike(template, random_context(random), random.choice([None, URL]))
    assert 100 < taken < 300


def test_both_ways_give_the_same_for_each_text_in_each_place():
    contexts = [a_context() for _ in ORDINARY + NASTY]
    for context, text in zip(contexts, ORDINARY + NASTY, strict=True):
        context.order.first_name = text
    for place in (each for each in USUAL + ODD if "{%" not in each and ("¤" in each or "§" in each)):
        template = a_template(place.replace("§", "¤").replace("¤", "{{ customer.first_name }}"))
        taken = [is_quick_and_alike(template, context) for context in contexts]
        assert place in ODD or all(taken[: len(ORDINARY)]), place


@pytest.mark.one_database
@pytest.mark.parametrize("locale", ["en_US", "de_DE", "fr_FR", "ar_EG"])
def test_the_starters_and_the_benchmarks_message_take_the_quick_way(app, monkeypatch, locale):
    templates = [a_template(BODY, SUBJECT), *(each.draft() for each in starters().values())]
    parcels = {"tracking": [{"carrier": "DHL", "url": URL}]}
    values = {"store": a_store(url=URL, footer="Ulm"), "locale": locale, "asks_for_answer": True, "linked": True}
    values |= {"trigger": EventType.SHIPPED, "shipment_or_invoice": parcels}
    assert all(is_quick_and_alike(each, a_context(**values), URL) for each in templates)
    for module in (emails, quick):  # the next buyer needs none of the slow work
        monkeypatch.delattr(module, "read_body")
        monkeypatch.delattr(module, "laid_out")
    assert all("Mia" in render_email(each, a_context(lambda: "Mia", **values), URL + "3").text for each in templates)


def test_a_change_to_the_template_or_the_store_shows_in_the_next_email():
    template, context = a_template("<a href='x'>{{ customer.name }}</a>"), a_context()
    pages = [render_quickly(template, context).html]
    changes = {"name": "C", "url": URL, "logo_url": URL, "logo": "logo", "colour": "#aa0000", "footer": "Ulm"}
    for name, value in changes.items():
        setattr(context.store, name, value)
        pages.append(render_quickly(template, replace(context)).html)
    template.body += "!"
    pages.append(render_quickly(template, context).html)
    assert len(set(pages)) == len(pages)


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("{% for i in (1..10001) %}{% endfor %}", "10,000"),
        ("{{ (1..10000) | join | split: '' | size }}", "10,000"),
        ("{% for i in (1..10000) %}" + "x" * 300 + "{% endfor %}", "output"),
        ("{% capture a %}{% for i in (1..10000) %}" + "x" * 300 + "{% endfor %}{% endcapture %}", "output"),
        ("{% assign a = 9 %}{% for i in (1..12) %}{% assign a = a | times: a %}{% endfor %}", "300 digits"),
        ("{% for i in (1..10000) %}" * 3 + "{% endfor %}" * 3, "seconds of rendering"),
        ("{% for i in (1..1) %}" * 28 + "{% endfor %}" * 28, "depth"),
        ("<div>" * 1_001 + "{{ customer.name }}", "nested deeper"),
    ],
    ids=range(8),
)
def test_the_limits_hold_for_a_template_that_begins_on_the_quick_way(monkeypatch, body, limit):
    if "seconds" in limit:
        monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.05)
    with pytest.raises(sandbox.TemplateError, match=limit):
        render_email(a_template(body), a_context())
