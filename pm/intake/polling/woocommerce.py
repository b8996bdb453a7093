"""WooCommerce's REST API. It pages by offset alone, so each page reaches back to prove that none was missed."""

import base64
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel

from pm.intake import reasons
from pm.intake.platforms import woocommerce
from pm.intake.platforms.schemas.woocommerce import Order
from pm.intake.polling import parents
from pm.intake.polling.client import PollFailed, Reply, api_address, fetch
from pm.intake.polling.cursor import PAGE_SIZE, Cursor, Entry, Listing
from pm.stores.models import Source

TOPICS: tuple[str, ...] = ("order.updated", "order.deleted")
PRODUCTS = "product"  # listed as orders are, in rounds of its own

_REACH_BACK = 20


class _Row(BaseModel):
    id: int
    date_modified_gmt: str | None = None


class _Webhook(BaseModel):
    topic: str = ""
    status: str = ""
    delivery_url: str = ""


def listing(source: Source, topic: str, cursor: Cursor) -> Listing:
    offset = max(0, cursor.passed - _REACH_BACK)
    query = {"offset": offset, "per_page": _REACH_BACK + PAGE_SIZE, "_fields": "id,date_modified_gmt"}
    if cursor.since:
        # Without a zone: WordPress would move a time that has one into the site's own.
        query |= {"modified_after": f"{cursor.since:%Y-%m-%dT%H:%M:%S}", "dates_are_gmt": "true"}
    reply = _by_id(source, topic, query)
    rows, total = reply.read_as(list[_Row]), reply.headers.get("X-WP-Total", "")
    if not total.isdecimal():
        raise PollFailed(reasons.NOT_THE_API)
    if offset and not (rows and rows[0].id <= cursor.after_id):  # orders were deleted, and the rest have moved up
        return Listing([], True, reply.at, offset)
    entries = [Entry(row.id, row.date_modified_gmt or "") for row in rows if row.id > cursor.after_id]
    end = offset + len(rows)
    return Listing(entries, bool(rows) and end < int(total[:18]), reply.at, end - len(entries))


def records(source: Source, topic: str, ids: Sequence[int]) -> list[Any]:
    return _by_id(source, topic, {"include": ",".join(map(str, ids)), "per_page": PAGE_SIZE}).read_as(list[Any])


def complete(source: Source, orders: Sequence[Any]) -> None:
    for order in orders:
        if isinstance(order, dict) and isinstance(order.get("id"), int) and isinstance(order.get("refunds"), list):
            _add_refunded_lines(source, order)
    parents.look_up(source, orders, Order, _products)


def check_access(source: Source, cursor: Cursor) -> None:
    listing(source, TOPICS[0], cursor)
    _products(source, ["0"])


def disabled_webhooks(source: Source) -> list[str]:
    """The topics whose webhooks to this source are all disabled or paused."""
    try:
        reply = get(source, "webhooks", {"per_page": 100, "_fields": "topic,status,delivery_url"})
        webhooks = reply.read_as(list[_Webhook])
    except PollFailed:
        return []  # a key that may not list them can still poll
    ours = [each for each in webhooks if each.delivery_url.rstrip("/").endswith(f"/hooks/{source.code}")]
    active = {each.topic for each in ours if each.status == "active"}
    return sorted({each.topic for each in ours if each.topic in woocommerce.TOPICS} - active)


def _add_refunded_lines(source: Source, order: dict[str, Any]) -> None:
    if refunds := [refund for refund in order["refunds"] if isinstance(refund, dict)]:
        reply = get(source, f"orders/{order['id']}/refunds", {"per_page": 100, "_fields": "id,line_items"})
        lines = {str(refund.get("id")): refund.get("line_items") for refund in reply.read_as(list[dict[str, Any]])}
        for refund in refunds:
            refund["line_items"] = lines.get(str(refund.get("id"))) or []


def _products(source: Source, ids: list[str]) -> list[parents.Product]:
    return with_ids(source, "products", ids, parents.Product.model_fields).read_as(list[parents.Product])


def with_ids(source: Source, resource: str, ids: Iterable[object], fields: Iterable[str]) -> Reply:
    query = {"include": ",".join(map(str, ids)), "per_page": PAGE_SIZE, "_fields": ",".join(fields)}
    return get(source, resource, query)


def _by_id(source: Source, topic: str, query: dict[str, object]) -> Reply:
    status = {"status": "trash"} if topic == TOPICS[1] else {}  # no other listing includes the trash
    resource = "products" if topic == PRODUCTS else "orders"
    return get(source, resource, query | status | {"orderby": "id", "order": "asc"})


def get(source: Source, resource: str, query: dict[str, object]) -> Reply:
    login = "{consumer_key}:{consumer_secret}".format_map(source.credentials())
    url = api_address(source, f"/wp-json/wc/v3/{resource}", query)
    try:
        return fetch(url, f"Basic {base64.b64encode(login.encode()).decode()}")
    except PollFailed as failure:
        if failure.reason.is_a(reasons.ACCESS_DENIED) and url.startswith("http:"):
            raise PollFailed(reasons.PLAIN_HTTP, failure.reason.detail) from None
        raise
