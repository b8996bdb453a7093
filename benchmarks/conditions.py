"""Rules that have conditions: what they cost in intake, and a backtest by category."""

from contextlib import ExitStack
from functools import partial

from sqlalchemy import text

from benchmarks.figures import Figure, in_turns, seconds_for
from benchmarks.installation import installation
from benchmarks.intake import against, rate, with_rules
from benchmarks.message import order_placed
from benchmarks.stored_orders import SKUS, fill_with_orders
from pm.catalogue.saving import save_products
from pm.extensions.database import db
from pm.reports.backtest import backtest
from pm.rules.models import Rule
from pm.stores.lookup import source_named
from tests.support.builders import make_rule

_IN_EUROPE = {"any": [{"field": "order.country", "in": ["DE", "AT"]}, {"field": "order.total", "at_least": 100}]}
_SOLVENTS = {"field": "item.category", "in": ["Solvents"]}


def conditions(postgresql, requests=400):
    with ExitStack() as stack:
        setups = [(with_rules, 1_000), *((_with_conditions, rules) for rules in (1_000, 10, 10_000))]
        ports = [fill(stack.enter_context(installation(postgresql)), rules).port for fill, rules in setups]
        measures = [partial(rate, port, requests, order=_described_order) for port in ports]
        in_turns(*measures, rounds=1)  # fills the caches
        plain, thousand, few, many = in_turns(*measures)
    yield against("Intake's time with 1,000 rules with conditions, against SKUs alone", plain, thousand, at_most=1.3)
    yield against("Intake's time with 10,000 such rules, against 10", few, many, at_most=2)


def category(postgresql, lines=1_000_000):
    """Every other order's lines name their category. For the rest, only the catalogue knows it."""
    with installation(postgresql):
        source = source_named("shop")
        fill_with_orders(lines, source.id, source.store_id)
        skus = (f"F{rank % 100:03}-{rank // 100:02}" for rank in range(SKUS))
        save_products(source.id, ({"sku": sku, "categories": [f"Shop > {sku[:4]}"]} for sku in skus))
        db.session.execute(text("ANALYZE products"))
        rule = make_rule(skus="", when=[{"field": "item.category", "in": ["F007", "F042", "F063"]}])
        (seconds,) = in_turns(lambda: seconds_for(lambda: backtest(rule)))
        basis = f"{backtest(rule).orders:,} orders match"
        yield Figure(f"A backtest by category on {lines:,} lines", seconds, " s", basis, at_most=2)


def _with_conditions(site, rules):
    """One rule matches. The others share the order's SKUs or category, and differ in a brand, a lot or a range."""
    template_id = make_rule(skus="", when=[_SOLVENTS, _IN_EUROPE]).template_id
    for number in range(rules - 1):
        own = (
            {"field": "item.brand", "in": [f"Brand {number}"]},
            {"field": "item.attributes.lot", "in": [f"L{number}-*"]},
            {"field": "item.attributes.serial", "between": [f"S{number}00", f"S{number}99"]},
        )[number % 3]
        skus, when = ("SOLV-*", [own, _IN_EUROPE]) if number % 2 else ("", [_SOLVENTS, own, _IN_EUROPE])
        db.session.add(Rule(code=f"rule-{number}", skus=skus, when=when, sends_email=True, template_id=template_id))
    db.session.commit()
    site.serve("web")
    return site


def _described_order(number):
    event = order_placed(number)
    event["order"]["country"] = "DE"
    for line in event["order"]["lines"]:
        line |= {"brand": "Acme", "categories": ["Chemicals > Solvents"], "attributes": {"lot": "X1", "serial": "S5-1"}}
    return event
