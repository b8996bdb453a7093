"""WooCommerce's REST API. It pages by offset alone, so each page reaches back to prove that none was missed."""

import base64
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, TypeAdapter

from pm.intake import reasons
from pm.intake.polling.client import PollFailed, Reply, api_address, fetch
from pm.intake.polling.cursor import PAGE_SIZE, Cursor, Entry, Listing
from pm.stores.models import Source

TOPICS: tuple[str, ...] = ("order.updated",)

_REACH_BACK = 20


class _Row(BaseModel):
    id: int
    date_modified_gmt: str | None = None


_ROWS, _RECORDS = TypeAdapter(list[_Row]), TypeAdapter(list[Any])


def listing(source: Source, topic: str, cursor: Cursor) -> Listing:
    offset = max(0, cursor.passed - _REACH_BACK)
    query = {"offset": offset, "per_page": _REACH_BACK + PAGE_SIZE, "_fields": "id,date_modified_gmt"}
    if cursor.since:
        # Without a zone: WordPress would move a time that has one into the site's own.
        query |= {"modified_after": f"{cursor.since:%Y-%m-%dT%H:%M:%S}", "dates_are_gmt": "true"}
    reply = _orders(source, query)
    rows, total = reply.read_as(_ROWS), reply.headers.get("X-WP-Total", "")
    if not total.isdecimal():
        raise PollFailed(reasons.NOT_THE_API)
    if offset and not (rows and rows[0].id <= cursor.after_id):  # orders were deleted, and the rest have moved up
        return Listing([], True, reply.at, offset)
    entries = [Entry(row.id, row.date_modified_gmt or "") for row in rows if row.id > cursor.after_id]
    end = offset + len(rows)
    return Listing(entries, bool(rows) and end < int(total[:18]), reply.at, end - len(entries))


def records(source: Source, topic: str, ids: Sequence[int]) -> list[Any]:
    return _orders(source, {"include": ",".join(map(str, ids)), "per_page": PAGE_SIZE}).read_as(_RECORDS)


def look_up_parents(source: Source, orders: Sequence[Any]) -> None:
    """Webhooks come first and name no parent, so a look-up here would make rules match only now and then."""


def check_access(source: Source, cursor: Cursor) -> None:
    listing(source, TOPICS[0], cursor)


def _orders(source: Source, query: dict[str, object]) -> Reply:
    login = "{consumer_key}:{consumer_secret}".format_map(source.credentials())
    url = api_address(source, "/wp-json/wc/v3/orders", query | {"orderby": "id", "order": "asc"})
    return fetch(url, f"Basic {base64.b64encode(login.encode()).decode()}")
