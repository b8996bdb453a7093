"""Checks a whole file of products. Its rows wait in a scratch database on disk, so memory does not grow."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

from pm.catalogue.models import product_key
from pm.catalogue.saving import LINKS, LISTS, ProductEntry
from pm.catalogue.values import MAX_FACT_LENGTH, MAX_LIST_LENGTH, web_address
from pm.spreadsheets import cells
from pm.spreadsheets.cells import Cell
from pm.spreadsheets.columns import Columns
from pm.spreadsheets.findings import FileFindings
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.rows import Checks, read_rows
from pm.text import translatable, trim

BATCH_PRODUCTS = 1_000
COLUMNS = {
    "sku": "sku productsku itemsku artikelnummer artikelnr",
    "product_id": "productid",
    "name": "name productname itemname artikelname title",
    "parent_sku": "parentsku",
    "brand": "brand brands manufacturer vendor marke hersteller",
    "url": "url producturl",
    "image_url": "imageurl image",
    "categories": "categories category kategorien kategorie",
    "tags": "tags tag schlagwörter",
}
_LIST_SEPARATOR = re.compile(r"(?<!\\),|[\r\n]")  # WooCommerce writes a comma in a name as \,
_MAX_CELL_LENGTH = MAX_LIST_LENGTH * MAX_FACT_LENGTH


class ProductColumns(Columns):
    def wanted(self) -> dict[str, str]:
        return COLUMNS

    @property
    def missing(self) -> list[str]:
        return [] if self.positions.keys() & {"sku", "product_id"} else ["sku"]


@contextmanager
def checked_products(
    file: IO[bytes], has_source: bool, most_rows: int | None = None
) -> Iterator[tuple[FileFindings, Iterator[list[ProductEntry]]]]:
    """Yields the findings and, unless there is a problem, the products in batches."""
    findings = FileFindings()
    with closing(sqlite3.connect("")) as scratch:  # without a name, it leaves no file behind, even if killed
        scratch.executescript("PRAGMA journal_mode = OFF; CREATE TABLE products (key TEXT PRIMARY KEY, json TEXT)")
        for row, values in read_rows(file, ProductColumns, _CHECKS, findings, most_rows):
            if key := _check_row(row, values, has_source, findings):
                _keep(scratch, key, row, values, findings)
        # An empty cell removes its fact. A column that the file lacks leaves it as it is.
        empty = dict.fromkeys(name for name in findings.columns if has_source or name != "product_id")
        yield findings, iter(()) if findings.problems else _batches(scratch, empty)


def _check_row(row: int, values: dict[str, Any], has_source: bool, findings: FileFindings) -> str:
    """Takes out what cannot be used, and returns the product's key."""
    for name in LINKS:
        if name in values and not web_address(values[name]):
            del values[name]
            findings.remark(
                translatable("A link is not a web address with https:// or http://, so it is left out."), row
            )
    if not has_source and values.pop("product_id", None):
        if "sku" not in values:
            message = translatable("A product id belongs to one shop. Choose the source, or enter the SKU.")
            findings.refuse(Unreadable(message), row)
            return ""
        findings.remark(translatable("The product id is left out, since no source was chosen."), row)
    if not (key := product_key(values.get("sku"), values.get("product_id"))):
        findings.refuse(Unreadable(translatable("The row names no product. Enter its SKU, or delete the row.")), row)
    return key


def _keep(scratch: sqlite3.Connection, key: str, row: int, values: dict[str, Any], findings: FileFindings) -> None:
    if found := scratch.execute("SELECT json FROM products WHERE key = ?", (key,)).fetchone():
        earlier = json.loads(found[0])
        lists = {name: list(dict.fromkeys(earlier[name] + values[name])) for name in {*LISTS} & {*earlier} & {*values}}
        values = earlier | values | {name: joined[:MAX_LIST_LENGTH] for name, joined in lists.items()}
        message = translatable("An earlier row has this product too. It gets the categories and tags of both rows.")
        findings.remark(message, row)
    scratch.execute("REPLACE INTO products VALUES (?, ?)", (key, json.dumps(values)))


def _batches(scratch: sqlite3.Connection, empty: dict[str, None]) -> Iterator[list[ProductEntry]]:
    rows = scratch.execute("SELECT json FROM products ORDER BY key")
    while batch := rows.fetchmany(BATCH_PRODUCTS):
        yield [empty | json.loads(values) for (values,) in batch]


def _list(cell: Cell) -> list[str]:
    parts = _LIST_SEPARATOR.split(cell) if isinstance(cell, str) else [cells.text(cell)]
    if len(names := [name for part in parts if (name := trim(part))]) > MAX_LIST_LENGTH:
        raise Unreadable(translatable("List at most %(limit)s."), limit=MAX_LIST_LENGTH)
    return [cells.text(name.replace("\\,", ",")) for name in names]


def _link(cell: Cell) -> str:
    return cells.text(cell, _MAX_CELL_LENGTH)


_CHECKS: Checks = {
    "name": cells.long_text,
    "product_id": cells.order_number,
    "parent_sku": cells.identifier,
    **dict.fromkeys(LINKS, _link),
    **dict.fromkeys(LISTS, _list),
}
