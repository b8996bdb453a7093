from collections.abc import Collection, Sequence

import click

from pm.cli._output import format_option, print_rows, warn
from pm.errors import UserError
from pm.intake.source_health import last_event_times
from pm.orders.models import Order
from pm.reports import explain as explaining
from pm.reports.order_lookup import describe_missing_order, find_orders
from pm.reports.wording import moment
from pm.stores.lookup import source_named, sources_by_code
from pm.stores.models import Source
from pm.text import one_line, storable


@click.command()
@click.argument("number")
@click.option("--source", "code", metavar="CODE", help="Needed if several sources have an order of this number.")
@format_option("table", "json")
def explain(number: str, code: str | None, format: str) -> None:
    """Say what each rule did with an order, and why. Times are in UTC."""
    number = one_line(storable(number))
    source = source_named(code) if code else None
    if not (orders := find_orders(number, source)):
        raise UserError(_never_arrived(number, [source] if source else sources_by_code().values()))
    explanations = explaining.explain(_the_one(orders, number))
    if not explanations:
        warn("There is no rule yet.")
    rows = ({"rule": each.rule.code, "verdict": each.verdict, "detail": each.detail} for each in explanations)
    print_rows(rows, ("rule", "verdict", "detail"), format)


def _the_one(orders: Sequence[Order], number: str) -> Order:
    if len(orders) == 1:
        return orders[0]
    if len({order.source_id for order in orders}) > 1:
        codes = sorted({order.source.code for order in orders if order.source})
        raise UserError(f"Several sources have an order {number}. Choose one with --source: {', '.join(codes)}.")
    # Two stores of one shop may share a number, but never an id.
    advice = (
        f"Give the shop's id instead of the number: {one_line(', '.join(order.external_id for order in orders[:20]))}."
    )
    if by_id := next((order for order in orders if order.shop_id == number), None):
        warn(f"Several orders have the number {number}, and this is the one with that id. {advice}")
        return by_id
    raise UserError(f"Several orders have the number {number}. {advice}")


def _never_arrived(number: str, sources: Collection[Source]) -> str:
    data = list(describe_missing_order(number, sources))
    opening = f"There is no order {number}." if data else f"No order {number} has arrived."
    notifications = (
        f"{source.code} last delivered on {moment(at)} UTC." if at else f"{source.code} has never delivered."
        for source, at in last_event_times().items()
        if source in sources
    )
    return " ".join([opening, *data, *notifications] if sources else [opening, "No source is connected."])
