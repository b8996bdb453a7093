"""Adds the lots and serial numbers in a file to the lines of stored orders. It queues no email."""

import json
import sqlite3
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, Any, NamedTuple

from flask_babel import gettext
from sqlalchemy import select

from pm.accounts import audit
from pm.extensions.bulk import one_of
from pm.extensions.database import connection, db, prefer_index_scans
from pm.extensions.paging import chunks
from pm.matching.patterns import fold
from pm.order_files.cells import lots_or_serials
from pm.order_files.columns import SerialColumns
from pm.orders.batch import OrderBatch
from pm.orders.models import Order, of_source
from pm.orders.record import OrderRecord
from pm.orders.schema import OrderSnapshot
from pm.orders.search import number_keys
from pm.orders.units import Values
from pm.outbox.following import follow_orders
from pm.spreadsheets import cells
from pm.spreadsheets.findings import FileFindings
from pm.spreadsheets.rows import Checks, Row, read_rows
from pm.stores.models import Source
from pm.text import short_line, translatable

_NAMES = {"lot", "serial"}
_CHECKS: Checks = {"order": cells.order_number, **dict.fromkeys(_NAMES, lots_or_serials)}


class RowOutcome(NamedTuple):
    row: int
    order: str
    sku: str
    obstacle: str | None  # why the row was left out, translated


def check_serials(file: IO[bytes], most_rows: int | None = None) -> FileFindings:
    findings = FileFindings()
    deque(read_rows(file, SerialColumns, _CHECKS, findings, most_rows), maxlen=0)
    return findings


def import_serials(
    source: Source, file_name: str, file: IO[bytes], findings: FileFindings, *, replace: bool = False
) -> Iterator[RowOutcome]:
    """Takes a file in which `check_serials` found no problem, and commits a batch at a time. A repeat adds nothing.

    With `replace`, each line that it names first loses what earlier files gave it in this file's columns.
    """
    action = translatable("corrected") if replace else translatable("imported")
    replaced = _NAMES & findings.columns.keys() if replace else set()
    source_id, details = source.id, {"source": source.code, "count": findings.rows}
    db.session.commit()  # sorting takes long, and needs no transaction
    with _by_order(read_rows(file, SerialColumns, _CHECKS, FileFindings())) as orders:
        audit.record(action, "serials", short_line(file_name), **details)
        for batch in chunks(orders):
            outcomes = _add(source_id, sorted(chain(*batch)), replaced)
            db.session.commit()
            yield from outcomes


@contextmanager
def _by_order(rows: Iterable[Row]) -> Iterator[Iterator[list[Row]]]:
    """Brings each order's rows together, on disk. Half of its lots could cancel an email that the rest would keep."""
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE units (number, row, json)")
        keyed = ((number_keys(values.get("order", ""))[0], row, json.dumps(values)) for row, values in rows)
        scratch.executemany("INSERT INTO units VALUES (?, ?, ?)", keyed)
        in_order = scratch.execute("SELECT * FROM units ORDER BY min(row) OVER (PARTITION BY number), row")
        yield ([(row, json.loads(text)) for _, row, text in same] for _, same in groupby(in_order, itemgetter(0)))


def _add(source_id: int, rows: Sequence[Row], replaced: Collection[str]) -> list[RowOutcome]:
    prefer_index_scans()
    ids = _ids_by_number(source_id, {values["order"] for _, values in rows if "order" in values})
    order_batch = OrderBatch(source_id, [OrderSnapshot.model_construct(id=id) for each in ids.values() for id in each])
    units: dict[tuple[str, str], Values] = defaultdict(lambda: defaultdict(list))
    outcomes = []
    for row, values in rows:
        number, sku = values.get("order", ""), values.get("sku", "")
        numbered = [record for id in ids.get(number, ()) if (record := order_batch[id]).snapshot]
        holding = [record for record in numbered if _holds(record, fold(sku))]
        if not (obstacle := _obstacle(values, numbered, holding, may_be_empty=bool(replaced))):
            of_line = units[holding[0].external_id, fold(sku)]
            for name in sorted(_NAMES & values.keys()):
                of_line[name] += values[name]
        outcomes.append(RowOutcome(row, number, sku, obstacle))
    for (external_id, sku_key), added in units.items():
        order_batch[external_id].add_units(sku_key, added, replaced)
    # A waiting email gets the new values, or is cancelled if its rule is for another lot.
    follow_orders(order_batch.save(), fired={}, restored=())
    return outcomes


def _ids_by_number(source_id: int, numbers: set[str]) -> dict[str, list[str]]:
    query = select(Order.number_key, Order.external_id).where(of_source(Order, source_id))
    keys = [key for number in numbers for key in number_keys(number)]
    found = defaultdict(list)
    for key, external_id in connection().execute(query.where(one_of(Order.number_key, "keys")), {"keys": keys}):
        found[key].append(external_id)
    return {number: [id for key in number_keys(number) for id in found[key]] for number in numbers}


def _holds(record: OrderRecord, sku_key: str) -> bool:
    assert record.snapshot
    return any(fold(line.sku) == sku_key for line in record.snapshot.lines or ())


def _obstacle(
    values: dict[str, Any], numbered: list[OrderRecord], holding: list[OrderRecord], may_be_empty: bool
) -> str | None:
    if not {"order", "sku"} <= values.keys():
        return gettext("The row lacks its order number or its SKU.")
    if not (may_be_empty or any(map(values.get, _NAMES))):
        return gettext("The row has neither a lot nor a serial number.")
    if not numbered:
        return gettext("The source has no order with this number.")
    if not holding:
        return gettext("The order has no line with this SKU.")
    if len(holding) > 1:
        return gettext("Several orders have this number and this SKU.")
    return gettext("The order's buyer was erased.") if holding[0].erased else None
