"""Writes products to the catalogue. The caller commits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict, cast

from pm.catalogue.lookup import ProductFacts, ProductRows, forget, look_up
from pm.catalogue.models import Origin, Product, product_key
from pm.catalogue.values import MAX_LIST_LENGTH, tidy_fact, web_address
from pm.extensions.bulk import insert_rows
from pm.matching.patterns import MAX_SKU_LENGTH, fold
from pm.text import shortened, storable, trim

LINKS, LISTS = ("url", "image_url"), ("categories", "tags")


class ProductEntry(TypedDict, total=False):
    """A fact that is left out stays as it is stored. One that is empty is removed."""

    sku: str | None
    product_id: str | None
    name: str | None
    parent_sku: str | None
    brand: str | None
    url: str | None
    image_url: str | None
    categories: Sequence[str] | None
    tags: Sequence[str] | None


def save_products(source_id: int, entries: Iterable[ProductEntry], origin: Origin = Origin.SHOP) -> int:
    """Adds or updates a batch of products, and returns how many. Skips an entry with neither a SKU nor an id."""
    rows: dict[str, dict[str, Any]] = {}
    for entry in entries:
        row: dict[str, Any] = {name: _cleaned(name, value) for name, value in entry.items()}
        if key := product_key(row.get("sku"), row.get("product_id")):
            row |= {f"{name}_key": fold(row[name]) or None for name in ("sku", "parent_sku") if name in row}
            rows.setdefault(key, {"key": key, "source_id": source_id, "origin": origin}).update(row)
    by_columns = defaultdict(list)
    for key in sorted(rows):  # always in one order, so that two transactions cannot wait for each other
        by_columns[frozenset(rows[key])].append(rows[key])
    for alike in by_columns.values():
        insert_rows(Product, alike, replacing=("key", "source_id", "origin"))
    forget()
    return len(rows)


def learn_from_lines(source_id: int, lines: Iterable[Any], rows: ProductRows) -> None:
    """Notes new products, and facts that no earlier line gave. Most orders bring neither, and write nothing."""
    news: dict[str, dict[str, Any]] = {}
    for line in lines:
        if key := product_key(line.sku, line.product_id):
            stored = rows.from_orders(source_id, key)
            known = news.get(key) or {name: getattr(stored, name, None) for name in ("sku", *ProductFacts._fields)}
            told = {name: _cleaned(name, getattr(line, name)) for name, value in known.items() if not value}
            if any(told.values()):
                news[key] = known | told
    if news:
        save_products(source_id, cast(Iterable[ProductEntry], news.values()), Origin.ORDERS)
        look_up(rows.refs)


def _cleaned(name: str, value: Any) -> str | list[str] | None:
    if not value:
        return None
    if name in LISTS:
        tidy = (tidy_fact(storable(each)) for each in value[:MAX_LIST_LENGTH])
        return list(dict.fromkeys(filter(None, tidy))) or None
    if name in ("sku", "parent_sku"):  # unchanged inside, since the shop's has the same characters
        return shortened(trim(storable(value)), MAX_SKU_LENGTH) or None
    return web_address(value) if name in LINKS else tidy_fact(storable(value))
