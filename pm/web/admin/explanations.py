"""Template functions that explain why an order did or did not get an email."""

from typing import Any

from flask import Blueprint

from pm.intake.source_health import last_event_times
from pm.orders.models import Order
from pm.reports.explain import Closeness, Explanation, explain
from pm.reports.order_lookup import describe_missing_order, find_orders, is_held

blueprint = Blueprint("explanations", __name__)


@blueprint.app_template_global()
def explanations_of(order: Order) -> tuple[list[Explanation], list[Explanation]]:
    """Returns two groups: the rules that match or nearly match, and the others."""
    every = explain(order)
    near = [each for each in every if each.closeness != Closeness.UNRELATED]
    return near, every[len(near) :]


@blueprint.app_template_global()
def missing_order(text: str) -> dict[str, Any] | None:
    """None if the search finds an order, which other filters must then have hidden."""
    if is_held(text):
        return None
    notifications = last_event_times()
    by_external_id = find_orders(text)
    known_facts = [] if by_external_id else list(describe_missing_order(text, notifications))
    return {"by_external_id": by_external_id, "known_facts": known_facts, "notifications": notifications}
