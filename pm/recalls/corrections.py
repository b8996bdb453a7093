"""Marks units as corrected from a file, such as a workshop's list. Loading a file again adds nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO, Any

from sqlalchemy import select

from pm.accounts import audit
from pm.extensions.database import connection, db
from pm.extensions.paging import chunks
from pm.matching.patterns import fold
from pm.order_files.columns import CorrectionColumns
from pm.order_files.serials import RowOutcome
from pm.orders.models import Order
from pm.orders.search import number_keys
from pm.recalls import reminders
from pm.recalls.models import Recall, RecallBuyer, RecallLine, Step
from pm.recalls.record import changing
from pm.spreadsheets import cells
from pm.spreadsheets.cells import Cell
from pm.spreadsheets.findings import FileFindings
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.rows import Row, read_rows
from pm.stores.lookup import buyer_key
from pm.text import short_line, translatable

MAX_ROWS = 20_000


def read_corrections(file: IO[bytes]) -> tuple[list[Row], FileFindings]:
    findings = FileFindings()
    checks = {"order": cells.order_number, "serial": cells.identifier, "units": _whole_number}
    return list(read_rows(file, CorrectionColumns, checks, findings, MAX_ROWS)), findings


def import_corrections(recall: Recall, file_name: str, rows: Sequence[Row], staff: str) -> Iterator[RowOutcome]:
    """Commits a batch at a time."""
    name, recall_id = short_line(file_name), recall.id
    audit.record(translatable("marked units as corrected in"), "recalls", recall.name, file_name=name, count=len(rows))
    db.session.commit()
    claimed: Counter[int] = Counter()  # the units of each line that this file has named so far
    for batch in chunks(rows):
        with changing(recall_id) as record:
            found = _lines_by_number(recall_id, {values.get("order", "") for _, values in batch})
            buyers = record.buyers({row.buyer_id for each in found.values() for row in each})
            lines, outcomes = {line.id: line for buyer in buyers for line in buyer.lines}, []
            for number, values in batch:
                obstacle = _apply(values, [lines[row.id] for row in found[values.get("order", "")]], claimed)
                outcomes.append(RowOutcome(number, values.get("order", ""), values.get("sku", ""), obstacle))
            totals = {buyer: sum(line.units_corrected for line in buyer.lines) for buyer in buyers}
            for buyer, total in totals.items():
                if total != buyer.units_corrected:
                    record.note(buyer, Step.CORRECTED, total, staff)
            reminders.cancel_for([buyer for buyer, total in totals.items() if total == buyer.units])
        db.session.commit()
        yield from outcomes


def _whole_number(cell: Cell) -> int:
    digits, _, fraction = cells.text(cell).replace(",", ".").partition(".")
    if not (digits.isdecimal() and len(digits) < 10 and fraction in ("", "0", "00")):
        raise Unreadable(translatable("Enter a whole number of units, or leave the cell empty."))
    return int(digits)


def _lines_by_number(recall_id: int, numbers: set[str]) -> dict[str, list[Any]]:
    query = select(Order.number_key, RecallLine.id, RecallLine.buyer_id)
    query = query.join(RecallLine, RecallLine.order_id == Order.id).join(RecallBuyer)
    keys = {number: number_keys(number) for number in numbers}
    query = query.where(Order.number_key.in_([key for each in keys.values() for key in each]))
    rows = connection().execute(query.where(RecallBuyer.recall_id + 0 == recall_id).order_by(RecallLine.id)).all()
    return {number: [row for row in rows if row.number_key in each] for number, each in keys.items()}


def _apply(values: dict[str, Any], lines: list[RecallLine], claimed: Counter[int]) -> str | None:
    """Returns why the row is left out, if it is."""
    if not lines:
        return translatable("The recall has no order with this number.")
    if sku := values.get("sku"):
        lines = [line for line in lines if fold(line.item["sku"]) == fold(sku)]
    if not lines:
        return translatable("The recall covers no line of this order with this SKU.")
    if len({line.order_id for line in lines}) > 1:
        return translatable("Several orders have this number. Mark the units on the buyer's page.")
    if serial := values.get("serial"):
        return _add_serial(buyer_key(fold(serial)), lines) if values.get("units") != 0 else None
    left = sum(line.units - claimed[line.id] for line in lines)
    if (units := values.get("units", left)) > left:
        return translatable("The file names more units than the order has.")
    for line in lines:
        share = min(units, line.units - claimed[line.id])
        units, claimed[line.id] = units - share, claimed[line.id] + share
        line.units_corrected = max(line.units_corrected, claimed[line.id])
    return None


def _add_serial(key: str, lines: list[RecallLine]) -> str | None:
    if any(key in line.serial_keys for line in lines):
        return None
    if not (line := next((line for line in lines if len(line.serial_keys) < line.units), None)):
        return translatable("The file names more units than the order has.")
    line.serial_keys = [*line.serial_keys, key]
    line.units_corrected = max(line.units_corrected, len(line.serial_keys))
    return None
