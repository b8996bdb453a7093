"""A recall with a few buyers, and ways to read it."""

import json

from pm.extensions.database import db
from pm.recalls.actions import buyer_of
from pm.recalls.counting import catch_up
from pm.recalls.figures import Figures
from pm.reports.order_lookup import find_orders
from tests.support.builders import line, make_rule, make_source, send
from tests.support.buyer_page import links_in
from tests.support.commands import pm
from tests.support.mailings import load, queued


def customer(name, **values):
    address = [f"{name.title()} Lee", "1 High Street", "Leeds LS1 1AA"]
    return {"email": f"{name}@example.com", "first_name": name.title(), "last_name": "Lee", "address": address} | values


def past_buyers():
    """Ann has three units in two orders. Bob and Cy have one each, and Di has no address."""
    make_source()
    load("1", customer=customer("ann"), placed_at="2026-01-01T00:00:00Z")
    load("2", customer=customer("ann"), lines=[line(qty=2)], placed_at="2026-02-01T00:00:00Z")
    load("3", customer=customer("bob"))
    load("4", customer=customer("cy"))
    load("5", customer=customer("di", email="", phone="0113 496 0000"))


def sent_recall(**values):
    past_buyers()
    rule = make_rule("recall", **{"active": False, "choices": ["repair", "refund"]} | values)
    queued(rule)
    send()
    return rule


def mail_to(mail, name):
    return [each for each in mail.received if each.recipients == [f"{name}@example.com"]]


def answer_path(mail, name):
    return next(path for path in links_in(mail_to(mail, name)[0].html) if path.endswith("/answer"))


def buyer(rule, number):
    return buyer_of(rule.id, find_orders(number)[0].id)


def totals(rule):
    db.session.commit()
    catch_up(rule.id)
    return {name: tuple(amount) for name, amount in Figures(rule.id).totals().items() if any(amount)}


def reported():
    return {row["order"]: row for row in json.loads(pm("mailing", "report", "recall", "--format", "json").stdout)}
