import pytest

from pm.content.models import Block
from pm.extensions.database import db
from pm.orders.schema import OrderSnapshot
from pm.rendering.success_page import blocks_for, orders_for
from pm.stores.lookup import find_store, source_named
from tests.support.builders import (
    event,
    line,
    make_block,
    make_rule,
    make_source,
    make_store,
    order,
    placed,
    report,
    set_settings,
)

pytestmark = pytest.mark.one_database
SKUS = "{{ items | map: 'sku' | join: ' ' }}"


@pytest.fixture(autouse=True)
def shop(app):
    return make_source()


def block_rule(code="solvents", body=SKUS, block=None, **values):
    return make_rule(code, sends_email=False, shows_block=True, block_id=(block or make_block(body)).id, **values)


def shown(*orders):
    found = orders_for(source_named("shop"), [OrderSnapshot.model_validate(each) for each in orders])
    return [(block.rule, block.html) for block in blocks_for([each for each in found if each])]


def test_blocks_come_in_the_order_of_their_rules_each_with_its_own_items():
    block_rule("oils", skus="OIL-*")
    block_rule("solvents")
    block_rule("sanders", skus="SANDER-*")
    assert shown(order("1", "SOLV-5"), order("2", "BRUSH", "OIL-1")) == [("oils", "OIL-1"), ("solvents", "SOLV-5")]


def test_a_block_shows_once_with_the_items_of_all_its_rules_and_orders():
    block = make_block(SKUS)
    block_rule("solvents", block=block)
    block_rule("liquids", block=block, skus="SOLV-*, OIL-*")
    first, second = order("1", "OIL-1", "SOLV-1"), order("2", "SOLV-2")
    assert shown(first, second, first) == [("solvents", "SOLV-1 SOLV-2 OIL-1")]


def test_only_active_rules_that_show_a_block_count_and_only_within_their_scope():
    german = make_store("de")
    block_rule("inactive", active=False)
    make_rule("email-only", block_id=make_block().id)
    block_rule("german", store_ids=[german.id])
    block_rule("trade", customer_groups=["Trade"])
    assert shown(order()) == []
    assert [rule for rule, _ in shown(order(store="de", customer_group="trade"))] == ["german", "trade"]


def test_children_and_cancelled_lines_match_as_they_do_for_email():
    block_rule("plain")
    block_rule("children", match_children=True)
    lines = [line("KIT", "1"), line("SOLV-1", "2", parent_id="1"), line("SOLV-2", "3", qty_cancelled=1)]
    assert shown(order(lines=lines)) == [("children", "SOLV-1")]


def test_a_block_follows_the_language_and_the_currency_of_the_store():
    make_store("de", locale="de_DE", currency="EUR")
    block_rule(block=make_block("English", variants=[{"locale": "de", "body": "Nur {{ items.first.price | money }}"}]))
    assert shown(order(store="de")) == [("solvents", "Nur 19,90&nbsp;€")]


def test_a_store_that_is_switched_off_shows_nothing():
    block_rule()
    set_settings(find_store("default"), enabled="off")
    assert shown(order()) == []


def test_a_cancelled_order_shows_nothing():
    block_rule()
    report(placed("1"), placed("2", "SOLV-2"), event("order.cancelled", "1"))
    assert shown({"id": "1"}, {"id": "2"}) == [("solvents", "SOLV-2")]


def test_a_block_that_fails_or_is_gone_gives_nothing_and_is_logged(caplog):
    block_rule("broken", "{{ 1 | divided_by: 0 }}")
    db.session.delete(db.session.get(Block, block_rule("orphan").block_id))
    block_rule("silent", "{% if false %}never{% endif %} ")
    block_rule("sound")
    assert shown(order()) == [("sound", "SOLV-5")]
    assert [name for name in ("broken", "orphan", "silent") if name in caplog.text] == ["broken", "orphan"]


@pytest.mark.parametrize(
    ("body", "html"),
    [
        ("<p>a</p><script>alert(1)</script><style>p {}</style><iframe src='/x'></iframe>", "<p>a</p>"),
        ("<img src='/a.png' alt='' onerror='alert(1)'>", '<img src="/a.png" alt="">'),
        ("<form action='/x'><input name='card'><button>Pay</button></form>", "Pay"),
        ("<a href='javascript:alert(1)' id='checkout'>a</a>", '<a rel="noopener noreferrer">a</a>'),
        ("<p class='tip' style='position: fixed; color: red'>a</p></div>", '<p class="tip" style="color:red">a</p>'),
    ],
)
def test_a_block_loses_whatever_could_act_on_the_shops_page(body, html):
    block_rule(body=body)
    assert shown(order()) == [("solvents", html)]


def test_a_buyers_name_shows_as_it_was_typed():
    block_rule(body="{{ customer.first_name }}")
    buyer = {"first_name": "<b>{{ order.total }}</b>"}
    assert shown(order(customer=buyer)) == [("solvents", "&lt;b&gt;{{ order.total }}&lt;/b&gt;")]
