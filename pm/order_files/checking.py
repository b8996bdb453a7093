"""Checks a whole file. Its rows are sorted into orders in a scratch database on disk, so memory does not grow."""

import json
import pickle
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

from pm.extensions.database import db
from pm.order_files.cells import OrderRowReader
from pm.order_files.columns import OrderColumns, find_orders
from pm.order_files.findings import SAMPLE_ORDERS, Findings
from pm.order_files.grouping import GroupedOrder, RowGrouper
from pm.orders.identity import bare_number
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.tables import Table
from pm.stores.models import Source
from pm.text import translatable

BATCH_ORDERS, BATCH_BYTES = 500, 500_000

_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE lines (row INTEGER PRIMARY KEY, number TEXT, cells BLOB);
    CREATE TABLE orders (row INTEGER PRIMARY KEY, id TEXT UNIQUE, json TEXT);
"""
_LINES_BY_ORDER = """
    SELECT number, row, cells
    FROM (SELECT number, min(row) AS first FROM lines GROUP BY number) JOIN lines USING (number)
    ORDER BY first, row
"""


@contextmanager
def checked_orders(
    file: IO[bytes],
    source: Source,
    date_order: str | None,
    on_progress: Callable[[float], None],
    columns: Mapping[str, str] | None = None,
) -> Iterator[tuple[Findings, Iterator[bytes]]]:
    """Yields the findings and, unless there is a problem, the orders in batches for `load_batch`."""
    with closing(sqlite3.connect("")) as scratch:  # without a name, it leaves no file behind, even if killed
        scratch.executescript(_TABLES)
        check = _Check(scratch, on_progress)
        try:
            check.run(find_orders(file, columns, check.findings), source, date_order)
        except Unreadable as error:
            check.findings.refuse(error)
        except sqlite3.OperationalError as error:
            message = translatable("The rows could not be sorted: %(cause)s. Make room in the temporary folder.")
            check.findings.refuse(Unreadable(message, cause=str(error)))
        yield check.findings, iter(()) if check.findings.problems else check.batches()


class _Check:
    def __init__(self, scratch: sqlite3.Connection, on_progress: Callable[[float], None]) -> None:
        self.findings, self._scratch, self._on_progress = Findings(), scratch, on_progress

    def run(self, table: Table[OrderColumns], source: Source, date_order: str | None) -> None:
        findings = self.findings
        reader = OrderRowReader(table, source, date_order, findings)
        grouper = RowGrouper(reader, source, findings)
        db.session.commit()  # the rest takes long, and needs no transaction
        self._scratch.executemany("INSERT INTO lines VALUES (?, ?, ?)", self._lines(table, reader))
        if not findings.rows:
            raise Unreadable(translatable("The file has no rows below its header. Export the orders again."))
        if table.columns.is_shopify:
            reader.numbers.ways = reader.numbers.ways[:1]  # Shopify writes a decimal point
        self._scratch.execute("CREATE INDEX by_number ON lines (number)")
        for _, lines in groupby(self._sorted_lines(), itemgetter(0)):
            for order in grouper.group((row, pickle.loads(cells)) for _, row, cells in lines):
                self._keep(order, grouper.describe(order))

    def batches(self) -> Iterator[bytes]:
        batch, size = [], 0
        for (order,) in self._scratch.execute("SELECT json FROM orders ORDER BY row"):
            batch.append(order)
            if len(batch) == BATCH_ORDERS or (size := size + len(order)) > BATCH_BYTES:
                yield f"[{','.join(batch)}]".encode()
                batch, size = [], 0
        if batch:
            yield f"[{','.join(batch)}]".encode()

    def _lines(self, table: Table[OrderColumns], reader: OrderRowReader) -> Iterator[tuple[int, str, bytes]]:
        for row, cells in table.rows_above():
            reader.read_above_header(row, cells)
        for count, (row, cells) in enumerate(table.rows()):
            if count % 1_000 == 0:
                self._on_progress(table.share_read / 2)
            if values := reader.read(row, cells):
                yield row, bare_number(values["order"]), pickle.dumps(values)

    def _sorted_lines(self) -> Iterator[tuple[str, int, bytes]]:
        for count, line in enumerate(self._scratch.execute(_LINES_BY_ORDER)):
            if count % 1_000 == 0:
                self._on_progress((1 + count / self.findings.rows) / 2)
            yield line

    def _keep(self, order: GroupedOrder, described: dict[str, Any]) -> None:
        self.findings.orders += 1
        if self.findings.orders <= SAMPLE_ORDERS:
            self.findings.sample += _sample_of(described["view"])
        external_id, text = order.facts.get("id"), json.dumps(described, ensure_ascii=False)
        try:
            self._scratch.execute("INSERT INTO orders VALUES (?, ?, ?)", (order.first_row, external_id, text))
        except sqlite3.IntegrityError:
            (other,) = self._scratch.execute("SELECT row FROM orders WHERE id = ?", (external_id,)).fetchone()
            message = translatable("The order in row %(other)s has this id too. Give each order its own id.")
            self.findings.refuse(Unreadable(message, other=other), order.fact_rows["id"], "id", external_id)


def _sample_of(snapshot: dict[str, Any]) -> list[dict[str, str]]:
    order = {"order": snapshot["number"], "date": snapshot["placed_at"] or "", **snapshot["customer"]}
    order |= {"address": ", ".join(order["address"]), "phone": order["phone"] or ""}
    return [order | {name: line[name] or "" for name in ("sku", "name", "qty")} for line in snapshot["lines"][:3]]
