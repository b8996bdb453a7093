"""The matched order lines, as an email stores them."""

from collections.abc import Iterable, Mapping
from typing import Any, NotRequired, TypedDict, cast

from pm.matching.candidates import remaining_qty
from pm.matching.matcher import Match
from pm.orders.units import all_attributes


class RevisedFile(TypedDict):
    """A file that replaces one that the buyer holds."""

    document_id: int
    locale: str  # to look it up by when the email is sent, since it may have been revised again
    sha256: str | None  # as it was when the email was queued


class ShownFacts(TypedDict, total=False):
    """What a template can show of the product. Each is left out where it is not known."""

    brand: str
    url: str
    image_url: str
    categories: list[str]


class Item(ShownFacts):
    order_id: int
    line_id: str
    sku: str | None
    skus: list[str]  # the SKUs to look up documents by
    name: str
    qty: float
    price: str | None
    attributes: dict[str, str]
    revised: NotRequired[list[RevisedFile]]  # in a mailing for a revision, the only documents to attach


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
            attributes=all_attributes(match.line),
            **shown_facts(match.line),  # type: ignore[typeddict-item]  # mypy wants `revised` among these keys
        )
        for match in matches
    ]


def shown_facts(line: Any) -> ShownFacts:
    return cast(ShownFacts, {name: value for name in ShownFacts.__annotations__ if (value := getattr(line, name))})


def without_attributes(items: list[Item]) -> list[Item]:
    """Attributes can hold what a buyer typed, such as an engraving."""
    return [{**item, "attributes": {}} for item in items]
