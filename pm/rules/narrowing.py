"""Narrows the stored lines to those that may match a rule. It may leave too many, and never too few."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import JSON, ColumnElement, Text, func, or_, select

from pm.catalogue.models import Product
from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.extensions.paging import chunks
from pm.matching.comparisons import Patterns
from pm.matching.matcher import Conditions
from pm.matching.patterns import fold
from pm.matching.tree import Clause
from pm.orders.models import OrderLine
from pm.orders.skus import SkuColumn, stored_keys
from pm.rules.line_kinds import columns_of, comparable

_MAX_RANGES = 200  # past this many prefixes, one walk over all SKUs is quicker
_INDEXED = {"sku_key", "parent_sku_key"}
_ORDERS_PER_SCAN = 100_000  # so that the database never answers with all lines at once
# Of a `catalogue_ref` such as 11/12, this leaves 11/. Both databases have rtrim.
_PARENT_REF = func.rtrim(OrderLine.catalogue_ref, func.replace(OrderLine.catalogue_ref, "/", ""), type_=Text)

Filter = tuple[ColumnElement[bool], dict[str, Any]]  # with its parameters


class Narrowing:
    """Finds the stored values that meet one of the rule's anchors, on the lines themselves and in the catalogue."""

    def __init__(self, conditions: Conditions) -> None:
        self._values: dict[str, set[str]] = defaultdict(set)  # by the name of a line's column
        self._with_attributes = False
        for anchor in conditions.tree.anchors(_cost) or ():
            if anchor.field.is_attribute:
                self._with_attributes = True
            elif anchor.field.name == "item.sku":
                self._add_skus(anchor, conditions.skus.match_children)
            else:
                self._add_fact(anchor)

    def filters(self) -> Iterator[Filter]:
        """One for each statement. A line may pass several."""
        values = {name: sorted(each) for name, each in self._values.items() if each}
        if values.keys() <= _INDEXED and not self._with_attributes:
            yield from ((_column(name).in_(chunk), {}) for name, each in values.items() for chunk in chunks(each))
            return
        ways = [one_of(_column(name), f"wanted_{name}") for name in values]
        if self._with_attributes:
            ways += [comparable(each) != "{}" for each in (OrderLine.attributes, OrderLine.unit_attributes)]
        parameters = {f"wanted_{name}": each for name, each in values.items()}
        lowest = select(func.min(OrderLine.order_id))
        start = connection().scalar(lowest)
        while start is not None:
            end = start + _ORDERS_PER_SCAN
            yield or_(*ways) & (OrderLine.order_id >= start) & (OrderLine.order_id < end), parameters
            start = connection().scalar(lowest.where(OrderLine.order_id >= end))

    def _add_skus(self, anchor: Clause, match_children: bool) -> None:
        def fitting(column: SkuColumn) -> set[str]:
            patterns = anchor.comparison.patterns if isinstance(anchor.comparison, Patterns) else ["*"]
            return {key for key in keys_to_try(patterns, column) if anchor.comparison.holds([key])}

        self._values["sku_key"] |= fitting(OrderLine.sku_key)
        if match_children:
            self._values["parent_sku_key"] |= fitting(OrderLine.parent_sku_key)
            self._add_products(Product.parent_sku_key, fitting(Product.parent_sku_key))

    def _add_fact(self, anchor: Clause) -> None:
        (own,) = columns_of(anchor.field)
        self._values[own.key] |= _fitting_values(anchor, own)
        stated = getattr(Product, own.key)
        skus, ids = self._add_products(comparable(stated), _fitting_values(anchor, stated))
        # A product passes its facts on to its variants.
        self._values["parent_sku_key"] |= skus
        self._values["parent_ref"] |= {f"{id}/" for id in ids}
        self._add_products(Product.parent_sku_key, skus)

    def _add_products(self, column: Any, values: set[str]) -> tuple[set[str], set[str]]:
        """Adds the catalogue's products that have one of the values. Returns their SKUs and ids."""
        query = select(Product.sku_key, Product.product_id).where(one_of(column, "values"))
        rows = connection().execute(query, {"values": list(values)}).all() if values else []
        skus, ids = {sku for sku, _ in rows if sku}, {id for _, id in rows if id}
        self._values["sku_key"] |= skus
        self._values["product_id"] |= ids
        return skus, ids


def keys_to_try(patterns: Iterable[str], column: SkuColumn) -> Iterator[str]:
    """The stored SKUs that are worth trying the patterns on."""
    keys = [fold(pattern) for pattern in patterns]
    prefixes = {key.partition("*")[0] for key in keys if "*" in key}
    if "" in prefixes or len(prefixes) > _MAX_RANGES:
        prefixes = {""}
    for prefix in prefixes:
        yield from stored_keys(column, prefix)
    for chunk in chunks(key for key in keys if "*" not in key):
        yield from filter(None, connection().scalars(select(column).where(column.in_(chunk)).distinct()))


def _cost(clause: Clause) -> float | None:
    """A SKU has an index. A product's fact takes a scan, and an attribute a check of every line that has any."""
    if not clause.field.of_item:
        return None
    if isinstance(clause.comparison, Patterns) and "*" in clause.comparison.patterns:
        return 1_000
    return 100 if clause.field.is_attribute else 1 if clause.field.name == "item.sku" else 10


def _fitting_values(anchor: Clause, column: Any) -> set[str]:
    is_list = isinstance(column.type, JSON)
    stored = filter(None, connection().scalars(select(comparable(column)).distinct()))
    return {value for value in stored if anchor.comparison.holds((json.loads(value) or []) if is_list else [value])}


def _column(name: str) -> Any:
    return _PARENT_REF if name == "parent_ref" else comparable(getattr(OrderLine, name))
