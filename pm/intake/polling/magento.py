"""Magento's REST API. It repeats its last page when asked for one past the end, so only first pages are asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

from oauthlib import oauth1
from pydantic import BaseModel, Field

from pm.intake import reasons
from pm.intake.platforms import magento
from pm.intake.platforms.schemas.magento import Order
from pm.intake.polling import parents
from pm.intake.polling.client import PollFailed, Reply, api_address, fetch
from pm.intake.polling.cursor import PAGE_SIZE, Cursor, Entry, Listing
from pm.orders.schema import Reported
from pm.stores.models import Source

TOPICS = magento.TOPICS

# Without a shipment's label, which is binary and has broken whole replies.
_DOCUMENT = "entity_id,order_id,increment_id,state,created_at,items[order_item_id,qty]"
_FIELDS = {"shipment": f"items[{_DOCUMENT},tracks[title,carrier_code,track_number]]"}

Filter = tuple[str, str, object]


class Record(Reported):
    id: int


T = TypeVar("T")
R = TypeVar("R", bound=Record)


class _Row(Record):
    id: int = Field(alias="entity_id")
    updated_at: str = ""


class _Records(BaseModel):
    items: list[Any] | None


class Found(BaseModel, Generic[T]):
    items: list[T] | None = None


class Counted(Found[T], Generic[T]):
    total_count: int


def listing(source: Source, topic: str, cursor: Cursor) -> Listing:
    rows, found = page_at(source, f"{topic}s", cursor, "entity_id,updated_at", Counted[_Row])
    return replace(found, entries=[Entry(row.id, row.updated_at) for row in rows])


def page_at(
    source: Source, resource: str, cursor: Cursor, fields: str, shape: type[Counted[R]]
) -> tuple[list[R], Listing]:
    filters: list[Filter] = [("entity_id", "gt", cursor.after_id)]
    if cursor.since:
        filters.append(("updated_at", "gteq", f"{cursor.since:%Y-%m-%d %H:%M:%S}"))
    reply = _search(source, resource, filters, f"items[{fields}],total_count")
    found = reply.read_as(shape)
    rows = [row for row in found.items or () if row.id > cursor.after_id]
    if (has_more := found.total_count > len(found.items or ())) and not rows:
        raise PollFailed(reasons.SAME_PAGE)
    return rows, Listing([Entry(row.id, "") for row in rows], has_more, reply.at)


def records(source: Source, topic: str, ids: Sequence[int]) -> list[Any]:
    return with_ids(source, f"{topic}s", ids, _FIELDS.get(topic)).read_as(_Records).items or []


def complete(source: Source, orders: Sequence[Any]) -> None:
    parents.look_up(source, orders, Order, _products)


def check_access(source: Source, cursor: Cursor) -> None:
    for topic in TOPICS:
        listing(source, topic, cursor)
    _products(source, ["0"])


def _products(source: Source, ids: list[str]) -> list[parents.Product]:
    return with_ids(source, "products", ids, "items[id,sku],total_count").read_as(Counted[parents.Product]).items or []


def with_ids(source: Source, resource: str, ids: Iterable[object], fields: str | None) -> Reply:
    return _search(source, resource, [("entity_id", "in", ",".join(map(str, ids)))], fields)


def _search(source: Source, resource: str, filters: list[Filter], fields: str | None) -> Reply:
    query: dict[str, object] = {
        "searchCriteria[pageSize]": PAGE_SIZE,
        "searchCriteria[currentPage]": 1,
        "searchCriteria[sortOrders][0][field]": "entity_id",
        "searchCriteria[sortOrders][0][direction]": "ASC",
    }
    for group, values in enumerate(filters):
        for key, value in zip(("field", "condition_type", "value"), values, strict=True):
            query[f"searchCriteria[filter_groups][{group}][filters][0][{key}]"] = value
    return get(source, resource, query | ({"fields": fields} if fields else {}))


def get(source: Source, resource: str, query: dict[str, object]) -> Reply:
    url = api_address(source, f"/rest/V1/{resource}", query)
    return fetch(url, _authorization(source.credentials(), url))


def _authorization(credentials: dict[str, str], url: str) -> str:
    if "consumer_key" not in credentials:
        return f"Bearer {credentials['access_token']}"
    signer = oauth1.Client(
        credentials["consumer_key"],
        credentials["consumer_secret"],
        credentials["access_token"],
        credentials["access_token_secret"],
        signature_method=oauth1.SIGNATURE_HMAC_SHA256,
    )
    return str(signer.sign(url)[1]["Authorization"])
