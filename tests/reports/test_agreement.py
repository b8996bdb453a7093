"""Intake, the explanation, the backtest and the search each take their own way to a rule's orders."""

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from pm.extensions.database import db
from pm.intake.events import take_events
from pm.orders.models import TRIGGERS, Order
from pm.orders.schema import Event
from pm.outbox.models import Email
from pm.reports.backtest import backtest
from pm.reports.explain import Verdict, explain
from pm.rules.models import Rule
from pm.rules.search import RuleSearch
from tests.support.builders import event, line, make_source, make_store, order, shipped

SKUS = ["A-1", "a-1 ", "A-2", "B-1", "Straße", "A_1", "A%", None]
PATTERNS = ["A-1", "A-*", "*-1", "B-1", "*", "STRASSE", "A%", "a*2", "C"]


def random_rule(random, number, store_id):
    return Rule(
        code=f"rule-{number}",
        skus=",".join(random.sample(PATTERNS, random.randint(1, 2))),
        match_children=random.random() < 0.5,
        store_ids=random.choice([[], [], [store_id]]),
        customer_groups=random.choice([[], [], ["TRADE"]]),
        sends_email=True,
        trigger=TRIGGERS[number % 3],
    )


def random_events(random, id):
    """Of one order that does not change, in any order and with repeats."""
    lines = [
        line(
            random.choice(SKUS),
            str(number),
            parent_id=random.choice([None, "missing", *map(str, range(number))]),
            parent_sku=random.choice([None, None, *SKUS]),
            qty_refunded=int(random.random() < 0.15),
        )
        for number in range(random.randint(1, 4))
    ]
    whole = order(id, lines=lines, email=random.choice(["ann@example.com", "ANN@example.com", f"{id}@example.com"]))
    whole |= {"store": random.choice(["default", "de"]), "customer_group": random.choice([None, "trade", "retail"])}
    events = [event("order.placed", whole), event("invoice.created", id), shipped(id, id="whole", lines=None)]
    events += [shipped(id, random.choice(lines)["id"], id=f"part {part}") for part in range(3)]
    events = [event("order.updated", whole), *random.choices(events, k=random.randint(0, 5))]
    return events + [event("order.cancelled", id)] * (random.random() < 0.15)


def test_for_unchanged_rules_the_explanation_and_the_backtest_agree_with_what_intake_queued(app):
    source, store = make_source(), make_store("de")
    verdicts = set()

    @settings(max_examples=12)
    @given(st.randoms(use_true_random=True))
    def check(random):
        db.session.add_all(rules := [random_rule(random, number, store.id) for number in range(6)])
        db.session.flush()
        events = [each for number in range(20) for each in random_events(random, str(number))]
        random.shuffle(events)
        take_events(source, list(map(Event.model_validate, events)))
        emails = db.session.scalars(select(Email)).all()
        orders = db.session.scalars(select(Order)).all()
        explained = {(each.rule.id, order.id): each.verdict for order in orders for each in explain(order)}
        verdicts.update(explained.values())

        emailed = {pair for pair, verdict in explained.items() if verdict == Verdict.EMAIL}
        assert emailed == {(email.rule_id, email.order_id) for email in emails}
        open_ids = {order.id for order in orders if order.state == "open"}
        for rule in rules:
            queued = [email for email in emails if email.rule_id == rule.id and email.order_id in open_ids]
            awaiting = {id for id in open_ids if explained[rule.id, id] == Verdict.AWAITING_TRIGGER}
            result, search = backtest(rule), RuleSearch(rule.conditions)
            assert (result.orders, result.awaiting_trigger) == (len(queued), len(awaiting))
            assert result.buyers == len({email.recipient.lower() for email in queued})
            found = {each.order.id for each in search.among(order.id for order in orders)}
            assert found == awaiting | {email.order_id for email in queued}
        db.session.rollback()

    check()
    # Every reason was put to the test, and none had to fall back on a change that never happened.
    assert verdicts == {"email", "store", "customer_group", "sku", "lines_cancelled", "awaiting_trigger"}
