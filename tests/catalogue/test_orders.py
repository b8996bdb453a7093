"""What order lines teach the catalogue, and what it gives back to them."""

from pm.catalogue.lookup import ProductRef, look_up
from pm.catalogue.models import EVERY_SOURCE, Origin
from pm.catalogue.saving import save_products
from pm.extensions.database import db
from pm.orders.facts import facts_of, load_facts
from pm.orders.schema import OrderSnapshot
from pm.rendering.success_page import blocks_for, orders_for
from pm.stores.lookup import source_named
from tests.support.admin import counting_queries
from tests.support.builders import (
    emails,
    event,
    line,
    make_block,
    make_rule,
    make_source,
    make_template,
    order,
    placed,
    report,
    send,
)
from tests.support.order_files import stored_orders

SANDERS = [{"field": "item.category", "in": ["Sanders"]}]


def load(**facts):
    save_products(EVERY_SOURCE, [{"sku": "SOLV-5", "categories": ["Tools > Sanders"]} | facts], Origin.FILE)
    db.session.commit()


def test_a_rule_by_category_mails_an_order_that_names_only_the_sku(app, mail):
    load(brand="Acme")
    make_rule(skus="", when=SANDERS, template=make_template(subject="{{ items[0].brand }} {{ order.lines[0].brand }}"))
    report(placed(), placed("1002", "OTHER"))
    send()
    assert [each.subject for each in mail.received] == ["Acme Acme"]


def test_the_success_page_knows_the_catalogue(app):
    load(brand="Acme")
    block = make_block("{{ items[0].brand }} {{ order.lines[0].brand }}")
    make_rule(skus="", when=SANDERS, shows_block=True, block_id=block.id)
    (shown,) = blocks_for(orders_for(make_source(), [OrderSnapshot.model_validate(order())]))
    assert shown.html == "Acme Acme"


def test_an_order_from_before_the_file_gets_its_facts_and_keeps_its_own(app):
    make_rule(skus="", when=SANDERS)
    report(placed(lines=[line(brand="Own")]))
    load(brand="Acme")
    (stored,) = stored_orders()
    for facts in (facts_of(stored), next(load_facts([stored.id]))[1]):
        assert [(each.brand, each.categories) for each in facts.lines] == [("Own", ["Tools > Sanders"])]
    assert not emails()


def test_lines_teach_what_is_new_and_then_write_nothing(app):
    report(placed("1"), placed("2", lines=[line(brand="Acme")]))
    with counting_queries() as statements:
        report(placed("3", lines=[line(brand="Another")]))
    assert [each.split()[0] for each in statements if "products" in each] == ["SELECT"]
    (facts,) = look_up([ProductRef(source_named("shop").id, "solv-5")]).values()
    assert (facts.name, facts.brand) == ("Product SOLV-5", "Acme")


def test_a_category_that_an_update_brings_still_fires_the_rule(app):
    make_rule(skus="", when=SANDERS)
    report(placed())
    (result,) = report(event("order.updated", order(lines=[line(categories=["Sanders"])])))
    assert result.queued == ["solvents"]
