"""The matched order lines, as an email stores them."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from pm.matching.candidates import remaining_qty
from pm.matching.matcher import Match


class Item(TypedDict):
    order_id: int
    line_id: str
    sku: str | None
    skus: list[str]  # the SKUs to look up documents by
    name: str
    qty: float
    price: str | None
    attributes: dict[str, str]


def matched_items(
    order_id: int, matches: Iterable[Match], shipped: Mapping[str, float | None] | None = None
) -> list[Item]:
    return [
        Item(
            order_id=order_id,
            line_id=match.line.id,
            sku=match.line.sku,
            skus=match.skus,
            name=match.line.name,
            qty=(shipped or {}).get(match.line.id) or remaining_qty(match.line),
            price=match.line.price,
            attributes=match.line.attributes,
        )
        for match in matches
    ]


def without_attributes(items: list[Item]) -> list[Item]:
    """Attributes can hold what a buyer typed, such as an engraving."""
    return [{**item, "attributes": {}} for item in items]
