"""Random conditions on random orders, with a catalogue: all who ask get the answer of the plain check."""

from random import Random

import pytest
from sqlalchemy import select

from pm.catalogue.models import EVERY_SOURCE, Origin
from pm.catalogue.saving import save_products
from pm.extensions.database import db
from pm.mailings import audience
from pm.matching.conditions import WhenCondition
from pm.orders.facts import facts_of
from pm.orders.models import EventType, Order
from pm.rendering.samples import sample_for
from pm.rendering.success_page import blocks_for
from pm.reports.backtest import backtest
from pm.reports.explain import Verdict, explain
from pm.stores.when import check_when
from tests.support.builders import emails, event, line, make_block, make_rule, make_source, placed, report
from tests.support.mailings import counted

SKUS = ["A-1", "a-2", "B-10", "B-9", "KIT", "RENAMED", None]
BRANDS, LOTS = ["Acme", "Größe", "Bolt"], ["L9", "L10", "l011", "M1"]
CATEGORIES = ["Tools > Sanders", "Tools > Saws", "Küche", "Sale"]
NAMED = {
    "item.sku": ["A-*", "B-9", "KIT", "PARENT", "*"],
    "item.product_id": ["1", "7", "2*"],
    "item.name": ["* A-1", "Saw"],
    "item.brand": ["acme", "GRÖSSE", "B*"],
    "item.category": ["Tools", "saws", "Tools>Sanders", "KÜCHE"],
    "item.tag": ["new", "old"],
    "item.attributes.lot": ["L9", "L1*", "M1"],
    "order.currency": ["EUR", "usd"],
    "order.country": ["DE", "fr"],
    "order.region": ["BY"],
    "order.channel": ["web", "pos"],
    "order.attributes.gift": ["yes"],
    "customer.email": ["*1@*", "*2@*"],
}
NUMBERS = {"item.qty": [1, 2, 3], "item.price": ["9.90", 20], "order.total": [50, "99.99"]}
RANGES = {"item.attributes.lot": ["L9", "L10"], "item.sku": ["B-2", "B-10"], "item.brand": ["A", "C"]}


def condition(random, depth=0):
    if depth < 3 and random.random() < 0.25:
        return {random.choice(["any", "any", "all"]): [condition(random, depth + 1) for _ in range(2)]}
    test = random.choice(["in", "in", "in", "in", "not_in", "between", "at_least", "at_most"])
    field, values = random.choice(list((NAMED if "in" in test else RANGES if test == "between" else NUMBERS).items()))
    value = values if test == "between" else random.choices(values, k=2) if "in" in test else random.choice(values)
    return {"field": field, test: value, "or_unknown": random.random() < 0.15}


def some(random, **choices):
    return {name: random.choice(values) for name, values in choices.items() if random.random() < 0.6}


def random_order(random, number):
    lines = []
    for id in map(str, range(random.randint(1, 3))):
        sku, has_own = random.choice(SKUS), random.random() < 0.4
        facts = some(random, qty=[2, 3], qty_refunded=[0, 1], price=["9.90", "25"], parent_id=[None, "above"])
        facts |= some(random, attributes=[{"Lot": lot} for lot in LOTS], parent_sku=[None, None, "PARENT"])
        facts |= some(random, product_id=["7", "21"], catalogue_ref=[None, "30/31"]) if sku in (None, "RENAMED") else {}
        facts |= (
            some(random, brand=BRANDS, categories=[[each] for each in CATEGORIES], tags=[["old"]]) if has_own else {}
        )
        lines.append(line(sku, id, **facts))
    lines += [line("KIT", "above")] if random.random() < 0.4 else []
    facts = some(random, total=["50.00", "120"], currency=["EUR", "USD"], country=["DE", "FR", "AT"], region=["BY"])
    facts |= some(random, channel=["web", "pos"], attributes=[{"Gift": "yes"}, {"gift": "no"}])
    return placed(str(number), email=f"buyer{number}@example.com", lines=lines, **facts)


def random_rule(random, number, **values):
    when = check_when([condition(random) for _ in range(random.choice([1, 1, 2]))])
    skus = "" if WhenCondition(when).names_items and random.random() < 0.8 else random.choice(["*", "A-*, PARENT"])
    return make_rule(f"rule-{number}", skus, when=when, match_children=random.random() < 0.5, **values)


def fill_catalogue():
    of_file = [
        {"sku": "A-1", "brand": "Acme", "categories": CATEGORIES[:1], "product_id": "1"},
        {"sku": "B-9", "parent_sku": "PARENT"},
        {"sku": "PARENT", "brand": "Größe", "categories": CATEGORIES[2:], "tags": ["new"]},
    ]
    save_products(EVERY_SOURCE, of_file, Origin.FILE)
    of_shop = [
        {"sku": "NEW-NAME", "product_id": "7", "parent_sku": "PARENT", "name": "Saw"},
        {"product_id": "30", "brand": "Bolt", "categories": CATEGORIES[1:2]},
    ]
    save_products(make_source().id, of_shop)


@pytest.mark.parametrize("seed", range(3))
def test_intake_explanations_backtests_and_mailings_agree(app, seed):
    random = Random(seed)
    fill_catalogue()
    values = {"trigger": EventType.INVOICED, "shows_block": True}
    rules = [random_rule(random, number, block_id=make_block().id, **values) for number in range(20)]
    report(*(random_order(random, number) for number in range(30)))
    orders = db.session.scalars(select(Order)).all()
    lines = {
        (rule.id, order.id): [match.line.id for match in matches]
        for rule in rules
        for order in orders
        if (matches := rule.conditions.check(facts_of(order)).matches)
    }
    assert 0.1 < len(lines) / len(rules) / len(orders) < 0.7

    assert {
        (each.rule.id, order.id)
        for order in orders
        for each in explain(order)
        if each.verdict == Verdict.AWAITING_TRIGGER
    } == lines.keys()
    ids = {rule.code: rule.id for rule in rules}
    assert {(ids[each.rule], order.id) for order in orders for each in blocks_for([order])} == lines.keys()
    for rule in rules:
        covered = {order_id for rule_id, order_id in lines if rule_id == rule.id}
        assert backtest(rule).awaiting_trigger == len(covered), rule.when
        to_mail = db.session.execute(audience.entries(counted(rule), "mailed"))
        assert {each.order_id for each in to_mail} == covered, rule.when
        assert bool(sample_for(rule).items) is bool(covered)

    report(*(event("invoice.created", order.external_id) for order in orders))
    assert {(each.rule_id, each.order_id): [item["line_id"] for item in each.items] for each in emails()} == lines
