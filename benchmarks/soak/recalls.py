"""Each round mails a recall. In the next, the silent are reminded while some of them answer."""

import math
import time
from functools import partial

from benchmarks.soak.evidence import RECALL, Recall
from pm.extensions.database import db
from pm.mailings.actions import confirm
from pm.recalls import actions
from pm.rules.models import Rule
from tests.support.builders import make_rule
from tests.support.mailings import counted, load

BUYERS = 4
ADMIN = "admin@shop.example"


def start_recall(evidence, template):
    """The workers check the count, and queue the emails."""
    sku = f"LADDER-{len(evidence.recalls)}"
    rule = make_rule(sku.lower(), sku, template, name=RECALL, active=False, choices=["repair"])
    orders = [f"R{len(evidence.recalls)}-{buyer}" for buyer in range(BUYERS)]
    for number in orders:
        load(number, sku, email=f"{number.lower()}@example.com")
    evidence.recalls.append(Recall(rule.id, orders))
    assert confirm(counted(rule), ADMIN)


def remind(recall):
    actions.remind(db.session.get_one(Rule, recall.rule_id), ADMIN)
    recall.reminded = True


def answer(soak, orders):
    """Gives the replies, as futures."""
    answers, paths = soak.evidence.answers, soak.relay.answer_paths

    def acknowledged(number):
        answers[number] = min(answers.get(number, math.inf), time.monotonic())

    return [
        soak.client.post(paths[number], partial(acknowledged, number), data={"choice": "repair"})
        for number in orders
        if number in paths
    ]
