"""What the explanations on the pages of orders and of the log need."""

from typing import Any

from flask import Blueprint

from pm.intake.source_health import last_deliveries
from pm.orders.models import Order
from pm.reports.explain import Closeness, Explanation, explain
from pm.reports.order_lookup import is_held, orders_called, traces_of

blueprint = Blueprint("explanations", __name__)


@blueprint.app_template_global()
def explanations_of(order: Order) -> tuple[list[Explanation], list[Explanation]]:
    """Of the rules that match or nearly match, and of the others."""
    every = explain(order)
    near = [each for each in every if each.closeness != Closeness.UNRELATED]
    return near, every[len(near) :]


@blueprint.app_template_global()
def missing_order(text: str) -> dict[str, Any] | None:
    """None if the search finds an order, which other filters must then have hidden."""
    if is_held(text):
        return None
    deliveries = last_deliveries()
    by_shop_id = orders_called(text)
    traces = [] if by_shop_id else list(traces_of(text, deliveries))
    return {"by_shop_id": by_shop_id, "traces": traces, "deliveries": deliveries}
