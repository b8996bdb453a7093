"""Adds the lots and serial numbers in a file to the lines of stored orders. It queues no email."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

from flask_babel import gettext
from sqlalchemy import select

from pm.accounts import audit
from pm.extensions.bulk import one_of
from pm.extensions.database import connection, db, prefer_index_scans
from pm.extensions.paging import chunks
from pm.matching.patterns import fold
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
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.rows import read_rows
from pm.stores.models import Source
from pm.text import one_line, storable, translatable

_CHECKS = {"order": cells.order_number, "serial": cells.identifier, "lot": cells.identifier}


class RowOutcome(NamedTuple):
    row: int
    order: str
    sku: str
    obstacle: str | None  # why the row was left out, in English

    @property
    def words(self) -> str:
        return str(gettext(self.obstacle or ""))


def check_serials(file: IO[bytes], most_rows: int | None = None) -> FileFindings:
    findings = FileFindings()
    for row, _ in read_rows(file, SerialColumns, _CHECKS, findings):
        if most_rows and findings.rows > most_rows:
            message = translatable("The file has more than %(limit)s rows. Split it, or use pm serials import.")
            findings.refuse(Unreadable(message, limit=most_rows), row)
            break
    return findings


def import_serials(source: Source, file_name: str, file: IO[bytes], findings: FileFindings) -> Iterator[RowOutcome]:
    """Takes a file in which `check_serials` found no problem, and commits a batch at a time. A repeat adds nothing."""
    name = one_line(storable(file_name))[:255]
    audit.record(translatable("imported"), "serials", name, source=source.code, count=findings.rows)
    for rows in chunks(read_rows(file, SerialColumns, _CHECKS, FileFindings())):
        outcomes = _add(source.id, rows)
        db.session.commit()
        yield from outcomes


def _add(source_id: int, rows: Sequence[tuple[int, dict[str, Any]]]) -> list[RowOutcome]:
    prefer_index_scans()
    ids = _ids_by_number(source_id, {values["order"] for _, values in rows if "order" in values})
    order_batch = OrderBatch(source_id, [OrderSnapshot.model_construct(id=id) for each in ids.values() for id in each])
    units: dict[tuple[str, str], Values] = defaultdict(lambda: defaultdict(list))
    outcomes = []
    for row, values in rows:
        number, sku = values.get("order", ""), values.get("sku", "")
        numbered = [record for id in ids.get(number, ()) if (record := order_batch[id]).snapshot]
        holding = [record for record in numbered if _holds(record, fold(sku))]
        if not (obstacle := _obstacle(values, numbered, holding)):
            for name in sorted(values.keys() & {"lot", "serial"}):
                units[holding[0].external_id, sku][name].append(values[name])
        outcomes.append(RowOutcome(row, number, sku, obstacle))
    for (external_id, sku), added in units.items():
        order_batch[external_id].add_units(sku, added)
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


def _obstacle(values: dict[str, Any], numbered: list[OrderRecord], holding: list[OrderRecord]) -> str | None:
    if not {"order", "sku"} <= values.keys():
        return translatable("The row lacks its order number or its SKU.")
    if not values.keys() & {"lot", "serial"}:
        return translatable("The row has neither a lot nor a serial number.")
    if not numbered:
        return translatable("The source has no order with this number.")
    if not holding:
        return translatable("The order has no line with this SKU.")
    if len(holding) > 1:
        return translatable("Several orders have this number and this SKU.")
    return translatable("The order's buyer was erased.") if holding[0].erased else None
