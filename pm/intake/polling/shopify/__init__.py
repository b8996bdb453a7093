"""Shopify's GraphQL Admin API. Its orders are put into the shape of its webhooks, and then read as those are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pm.intake.polling.client import BadReply
from pm.intake.polling.cursor import Cursor, Listing
from pm.intake.polling.shopify import queries
from pm.intake.polling.shopify.graphql import all_nodes, ask, changed, value_at
from pm.intake.polling.shopify.shapes import as_webhook
from pm.stores.models import Source

TOPICS: tuple[str, ...] = ("orders/updated",)


def listing(source: Source, topic: str, cursor: Cursor) -> Listing:
    """Brings the orders along, which saves requests. If one of them fails, the ids alone help to find it."""
    try:
        found, data = changed(source, queries.ORDERS, "orders", cursor)
        orders = {int(node["legacyResourceId"]): _whole(source, node, data) for node in found.records.values()}
        return replace(found, records=orders)
    except BadReply:
        return replace(changed(source, queries.ORDER_IDS, "orders", cursor)[0], records={})


def records(source: Source, topic: str, ids: Sequence[int]) -> list[Any]:
    replies = (ask(source, queries.ORDER, patient=True, id=_gid("Order", id)).content for id in ids)
    return [_whole(source, data["order"], data) for data in replies if isinstance(data.get("order"), dict)]


def complete(source: Source, orders: Sequence[Any]) -> None:
    """The orders are whole as they are fetched."""


def check_access(source: Source, cursor: Cursor) -> None:
    # The latest order too, since Shopify refuses a buyer's address only where there is one to give.
    changed(source, queries.ORDERS, "orders", cursor)
    ask(source, queries.LATEST_BUYER)


def _whole(source: Source, order: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
    """Fetches the lines and fulfilments that the first reply has cut off."""
    id, fulfilments = _gid("Order", order.get("legacyResourceId")), order.get("fulfillments") or []
    lines = all_nodes(source, order.get("lineItems"), queries.MORE_LINES, id, "order", "lineItems")
    if (value_at(order, "fulfillmentsCount", "count") or 0) > len(fulfilments):
        more = ask(source, queries.ALL_FULFILMENTS, patient=True, id=id).content
        fulfilments = value_at(more, "order", "fulfillments") or fulfilments
    shipped = [(each, _shipped_lines(source, each)) for each in fulfilments]
    return as_webhook(order, lines, shipped, value_at(data, "shop", "myshopifyDomain"))


def _shipped_lines(source: Source, fulfilment: dict[str, Any]) -> list[Any]:
    id, field = _gid("Fulfillment", fulfilment.get("legacyResourceId")), "fulfillmentLineItems"
    return all_nodes(source, fulfilment.get(field), queries.MORE_SHIPPED_LINES, id, "fulfillment", field)


def _gid(type: str, id: object) -> str:
    return f"gid://shopify/{type}/{id}"
