"""Narrows the stored lines to those that may match a rule. It may leave too many, and never too few."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from sqlalchemy import JSON, ColumnElement, or_, select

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
_HAS_ATTRIBUTES = or_(*(comparable(each) != "{}" for each in (OrderLine.attributes, OrderLine.unit_attributes)))


class Narrowing:
    """Finds the SKUs under which a line may meet one of the rule's anchors, by its own facts or the catalogue's."""

    def __init__(self, conditions: Conditions) -> None:
        self._skus: set[str | None] = set()
        self._parent_skus: set[str] = set()
        self._product_ids: set[str] = set()
        self._unindexed: list[tuple[Any, Callable[[Any], bool]]] = []  # a line's columns, each with its test
        for anchor in conditions.tree.anchors(_cost) or ():
            if anchor.field.is_attribute:
                self._unindexed.append((_HAS_ATTRIBUTES, bool))
            elif anchor.field.name == "item.sku":
                self._add_skus(anchor, conditions.skus.match_children)
            else:
                self._add_fact(anchor)
        if ids := self._product_ids:
            self._unindexed.append((OrderLine.product_id, ids.__contains__))
            self._unindexed.append((OrderLine.catalogue_ref, lambda ref: ref.partition("/")[0] in ids))
        self._skus.update(self._scan())

    def filters(self) -> Iterator[ColumnElement[bool]]:
        """One for each statement, and each on an index. A line may pass two."""
        for column, keys in ((OrderLine.sku_key, self._skus), (OrderLine.parent_sku_key, self._parent_skus)):
            yield from map(column.in_, chunks(sorted(filter(None, keys))))
        if None in self._skus:
            yield OrderLine.sku_key.is_(None)

    def _add_skus(self, anchor: Clause, match_children: bool) -> None:
        def fitting(column: SkuColumn) -> set[str]:
            patterns = anchor.comparison.patterns if isinstance(anchor.comparison, Patterns) else ["*"]
            return {key for key in keys_to_try(patterns, column) if anchor.comparison.holds([key])}

        self._skus |= fitting(OrderLine.sku_key)
        if match_children:
            self._parent_skus |= fitting(OrderLine.parent_sku_key)
            self._add_products(Product.parent_sku_key, fitting(Product.parent_sku_key))

    def _add_fact(self, anchor: Clause) -> None:
        (own,) = columns_of(anchor.field)

        @cache
        def fits(value: str) -> bool:
            return anchor.comparison.holds((json.loads(value) or []) if isinstance(own.type, JSON) else [value])

        self._unindexed.append((comparable(own), fits))
        stated = comparable(getattr(Product, own.key))
        values = filter(None, connection().scalars(select(stated).distinct()))
        skus = self._add_products(stated, set(filter(fits, values)))
        # A product passes its facts on to its variants.
        self._parent_skus |= skus
        self._add_products(Product.parent_sku_key, skus)

    def _add_products(self, column: Any, values: set[str]) -> set[str]:
        """Adds the catalogue's products that have one of the values, and returns their SKUs."""
        query = select(Product.sku_key, Product.product_id).where(one_of(column, "values"))
        rows = connection().execute(query, {"values": list(values)}).all() if values else []
        skus = {sku for sku, _ in rows if sku}
        self._skus |= skus
        self._product_ids |= {id for _, id in rows if id}
        return skus

    def _scan(self) -> Iterator[str | None]:
        """The database reads all lines once, and answers with about one row for each product."""
        if self._unindexed:
            columns, tests = zip(*self._unindexed, strict=True)
            for sku, *values in connection().execute(select(OrderLine.sku_key, *columns).distinct()):
                if any(value and test(value) for test, value in zip(tests, values, strict=True)):
                    yield sku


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
    """A SKU has an index. A product's fact takes a scan, and an attribute leaves every product that has any."""
    if not clause.field.of_item:
        return None
    if isinstance(clause.comparison, Patterns) and "*" in clause.comparison.patterns:
        return 1_000
    return 100 if clause.field.is_attribute else 1 if clause.field.name == "item.sku" else 10
