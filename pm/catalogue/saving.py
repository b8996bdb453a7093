"""Writes products to the catalogue. The caller commits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict, cast

from pm.catalogue.lookup import DESCRIPTION, ProductRef, ProductRows, forget, look_up
from pm.catalogue.models import Origin, Product, product_key
from pm.extensions.bulk import insert_rows
from pm.matching.patterns import MAX_SKU_LENGTH, fold, trim
from pm.text import one_line, shortened, storable

MAX_LIST_LENGTH = 250
MAX_LENGTHS = {
    **dict.fromkeys(("sku", "parent_sku", "product_id", "brand"), MAX_SKU_LENGTH),
    **dict.fromkeys(("name", "categories", "tags"), 1_000),
    **dict.fromkeys(("url", "image_url"), 2_000),
}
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
        row = {name: _cleaned(name, value) for name, value in entry.items()}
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


def learn_from_lines(source_id: int, lines: Sequence[Any]) -> None:
    """Notes new products, and facts that no earlier line gave. Most orders bring neither, and write nothing."""
    refs = {ProductRef.of(source_id, line) for line in lines}
    rows, news = ProductRows(refs), dict[str, dict[str, Any]]()
    for line in lines:
        if key := product_key(line.sku, line.product_id):
            stored = rows.from_orders(source_id, key)
            known = news.get(key) or {name: getattr(stored, name, None) for name in ("sku", "product_id", *DESCRIPTION)}
            told = {name: _cleaned(name, getattr(line, name)) for name, value in known.items() if not value}
            if any(told.values()):
                news[key] = known | told
    if news:
        save_products(source_id, cast(Iterable[ProductEntry], news.values()), Origin.ORDERS)
        look_up(refs)
    else:
        rows.keep_answers()


def is_link(text: str) -> bool:
    return text.lower().startswith(("https://", "http://"))


def _cleaned(name: str, value: Any) -> str | list[str] | None:
    if not value:
        return None
    if name in LISTS:
        return list(dict.fromkeys(filter(None, (_text(name, each) for each in value))))[:MAX_LIST_LENGTH] or None
    if name in LINKS and not (is_link(trim(value)) and len(value) <= MAX_LENGTHS[name]):
        return None
    return _text(name, value) or None


def _text(name: str, text: str) -> str:
    text = trim(storable(text))
    return shortened(one_line(text) if name in DESCRIPTION else text, MAX_LENGTHS[name])
