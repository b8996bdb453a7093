"""Sold lines as reports read them: only the columns that conditions ask for, so that alike lines are checked once."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import JSON, Text, case, cast, func, select
from sqlalchemy.orm import aliased

from pm.catalogue.lookup import ProductFacts, ProductRef, fill, look_up
from pm.matching.facts import OrderFacts
from pm.matching.fields import ITEM_ATTRIBUTE, ORDER_ATTRIBUTE, Field
from pm.orders.models import Order, OrderLine, OrderState

_above = aliased(OrderLine)
_LINE_ABOVE = select(func.coalesce(_above.sku, "")).where(
    _above.order_id == OrderLine.order_id, _above.id == OrderLine.parent_id
)
# In a CASE, so that only the few lines that have a parent look for it.
SKU_ABOVE = case((OrderLine.parent_id.is_not(None), _LINE_ABOVE.scalar_subquery()))
SOLD_LINES = select().join_from(OrderLine, Order).where(OrderLine.live, Order.state == OrderState.OPEN)

# What each field reads. A column has the name that its fact has on a line, or in `OrderFacts`.
COLUMNS: dict[str, list[Any]] = {
    "item.sku": [],  # every kind has it
    "item.product_id": [OrderLine.product_id],
    "item.name": [OrderLine.name],
    "item.brand": [OrderLine.brand],
    "item.category": [OrderLine.categories],
    "item.tag": [OrderLine.tags],
    "item.qty": [OrderLine.qty, OrderLine.qty_cancelled, OrderLine.qty_refunded],
    "item.price": [OrderLine.price],
    ITEM_ATTRIBUTE: [OrderLine.attributes, OrderLine.unit_attributes],
    "order.total": [Order.total],
    "order.currency": [Order.currency],
    "order.country": [Order.country],
    "order.region": [Order.region],
    "order.channel": [Order.channel],
    ORDER_ATTRIBUTE: [Order.attributes],
    "customer.email": [Order.email],
}

Facts = tuple[tuple[str, Any], ...]  # by name; a JSON column's as text, which can be hashed and grouped by
_UNKNOWN = ProductFacts()
_JSON = {column.key for columns in COLUMNS.values() for column in columns if isinstance(column.type, JSON)}


@dataclass(slots=True)
class _BareLine:
    id: str
    sku: str | None
    parent_id: str | None = None
    parent_sku: str | None = None
    name: str = ""
    qty: float = 1
    qty_cancelled: float = 0
    qty_refunded: float = 0
    price: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    unit_attributes: dict[str, list[str]] = field(default_factory=dict)
    product_id: str | None = None
    brand: str | None = None
    url: str | None = None
    image_url: str | None = None
    categories: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)


class LineKind(NamedTuple):
    """All that the conditions can tell about a sold line. Reports check each kind once, and not each line."""

    store_id: int
    customer_group: str | None
    sku: str
    parent_sku: str | None  # in the catalogue
    sku_above: str | None  # of the line that it is a part of: None without such a line, empty if that has no SKU
    of_line: Facts = ()
    of_order: Facts = ()
    product: ProductFacts = _UNKNOWN  # what the catalogue adds
    product_above: ProductFacts = _UNKNOWN

    def facts(self, parts: Iterable[str] = ()) -> OrderFacts:
        """An order with just such a line, which comes first, and these SKUs as its parts."""
        lines = [fill(_BareLine("own", self.sku, "above", self.parent_sku, **_decoded(self.of_line)), self.product)]
        lines += (_BareLine(str(number), sku, "own") for number, sku in enumerate(parts))
        if self.sku_above is not None:
            lines.append(fill(_BareLine("above", self.sku_above), self.product_above))
        return OrderFacts(self.store_id, self.customer_group, lines, **_decoded(self.of_order))


class KindReader:
    """Reads kinds for conditions that ask for these fields. A query selects a kind's first five, then `columns`."""

    def __init__(self, fields: Iterable[Field], *, with_catalogue: bool) -> None:
        asked = {(each.class_, each.key): each for one in fields for each in columns_of(one)}
        self._of_line = [column for (model, _), column in asked.items() if model is OrderLine]
        self._of_order = [column for (model, _), column in asked.items() if model is Order]
        self._with_catalogue = with_catalogue or any(each.key in ProductFacts._fields for each in self._of_line)
        product = [Order.source_id, OrderLine.product_id, OrderLine.catalogue_ref] if self._with_catalogue else []
        self.columns = [*map(comparable, (*self._of_line, *self._of_order)), *product]

    def kinds(self, rows: Sequence[Sequence[Any]]) -> list[LineKind]:
        """Asks the catalogue once for all of them."""
        kinds = list(map(self._kind, rows))
        if not self._with_catalogue:
            return kinds
        refs = [
            (ProductRef(source_id, kind.sku, id, kind.parent_sku, ref), ProductRef(source_id, kind.sku_above))
            for kind, (*_, source_id, id, ref) in zip(kinds, rows, strict=True)
        ]
        found = {ref: _hashable(facts) for ref, facts in look_up(chain.from_iterable(refs)).items()}
        return [
            kind._replace(product=found[own], product_above=found[above])
            for kind, (own, above) in zip(kinds, refs, strict=True)
        ]

    def _kind(self, row: Sequence[Any]) -> LineKind:
        store_id, group, sku, parent_sku, sku_above, *asked = row
        values = iter(asked)
        of_line, of_order = (
            tuple((each.key, next(values)) for each in some) for some in (self._of_line, self._of_order)
        )
        return LineKind(store_id, group, sku, parent_sku, sku_above, of_line, of_order)


def columns_of(field: Field) -> list[Any]:
    return COLUMNS[(ITEM_ATTRIBUTE if field.of_item else ORDER_ATTRIBUTE) if field.is_attribute else field.name]


def comparable(column: Any) -> Any:
    return cast(column, Text) if isinstance(column.type, JSON) else column


def _hashable(facts: ProductFacts) -> ProductFacts:
    return facts._replace(categories=tuple(facts.categories), tags=tuple(facts.tags))


def _decoded(facts: Facts) -> dict[str, Any]:
    return {name: json.loads(value) if name in _JSON else value for name, value in facts}
