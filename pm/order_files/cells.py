"""Checks one row at a time, and returns its values under our names for the columns."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime
from typing import Any

from pm.extensions.language import known_locale
from pm.matching.patterns import fold, trim
from pm.order_files.columns import OrderColumns
from pm.order_files.findings import Findings
from pm.orders.schema import MAX_LABEL_LENGTH, MAX_NAME_LENGTH
from pm.spreadsheets.numbers_and_dates import DATE_ORDERS, DECIMAL_MARKS, Convention, date_readings, number_readings
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.tables import Table
from pm.spreadsheets.workbook import Cell
from pm.stores.lookup import stores_by_id
from pm.stores.models import Source
from pm.text import one_line, shortened, storable, translatable

_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#BEZUG!", "#WERT!"}
_ADDRESS = re.compile(r"[^@\s<>]+@[^@\s<>]+")
_KEPT_AS_TEXT = re.compile(r"""'(\d+)|="(.*)\"""")  # the two ways to keep a spreadsheet from dropping zeros
_SHORTENED = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)
_FORMATTED = re.compile(r"\d+[.,]00?|[1-9]\d{0,2}([.,\s]\d{3})+")


class RowReader:
    def __init__(self, table: Table[OrderColumns], source: Source, date_order: str | None, findings: Findings) -> None:
        self._findings = findings
        self._separator, self._width = table.separator, len(table.columns.headings)
        self._email_at = table.columns.positions["email"]
        self.dates = Convention(date_readings, [date_order] if date_order else DATE_ORDERS)
        self.numbers = Convention(number_readings, DECIMAL_MARKS)
        stores = stores_by_id().values()
        self._store_codes = ", ".join(store.code for store in stores)
        self._stores = {fold(name): store_id for name, store_id in source.store_map.items()}
        self._stores = self._stores | {fold(store.code): store.id for store in stores}
        self._exact_stores = {store.code: store.id for store in stores}  # older ones may differ by case alone
        self._row = 0
        checks: dict[str, Callable[[Cell], object]] = {
            "order": _order_number,
            "id": _shop_id,
            **dict.fromkeys(("qty", "price", "total"), self._number),
            "sku": self._sku,
            "email": _address,
            "date": self._date,
            "store": self._store,
            "locale": _locale,
            **dict.fromkeys(("name", "first_name", "last_name", "buyer_name", "recipient_name"), _name),
        }
        self._checks = [(name, at, checks.get(name, _text)) for name, at in table.columns.positions.items()]

    def read_above_header(self, row: int, cells: list[Cell]) -> None:
        filled = [str(cell) for cell in map(_tidy, cells) if cell != ""]
        if len(filled) >= len(OrderColumns.required) and any(map(_ADDRESS.fullmatch, filled)):
            message = translatable("This row looks like an order, but it is above the header. Move the header up.")
            self._findings.refuse(Unreadable(message), row)
        elif filled:
            self._findings.remark(translatable("The row is above the header, so it is left out."), row)

    def read(self, row: int, cells: list[Cell]) -> dict[str, Any] | None:
        """Returns None for a row that is empty, repeats the header or has a problem. Empty cells are left out."""
        given = {name: cell for name, at, _ in self._checks if at < len(cells) and (cell := _tidy(cells[at])) != ""}
        if not given and not any("@" in str(cell) for cell in cells):
            if any(map(_tidy, cells)):
                self._findings.remark(translatable("The row has nothing in the columns used, so it is left out."), row)
            return None
        if {name: str(cell).lstrip("\ufeff") for name, cell in given.items()} == self._findings.columns:
            self._findings.remark(translatable("The row repeats the header, so it is left out."), row)
            return None
        self._row, self._findings.rows = row, self._findings.rows + 1
        if problem := self._problem_of(cells, given):
            self._findings.refuse(Unreadable(problem), row)
            return None
        values = {}
        for name, _, check in self._checks:
            try:
                if name in given:
                    values[name] = check(given[name])
            except Unreadable as error:
                self._findings.refuse(error, row, name, given[name])
        return values if len(values) == len(given) else None

    def _problem_of(self, cells: list[Cell], given: dict[str, Cell]) -> str | None:
        if self._holds_other_rows(cells):
            return translatable("A quotation mark joins this row with those below it. Remove it, or close the quote.")
        if self._separator and any(map(_tidy, cells[self._width :])):
            return translatable(
                "The row has more cells than the header. Put quotes around text that holds a separator."
            )
        if "order" not in given:
            return translatable("The row has no order number. Enter it, or delete the row.")
        if not given.keys() & {"sku", "name"}:
            return translatable("The row names no product. Enter its SKU, or delete the row.")
        return None

    def _holds_other_rows(self, cells: list[Cell]) -> bool:
        """Two stray quotation marks make one cell of all that lies between them, and that is valid CSV."""
        if not (separator := self._separator):
            return False
        broken = [cell for cell in map(str, cells) if ("\n" in cell or "\r" in cell) and separator in cell]
        if not broken:
            return False
        lines = (line.split(separator) for line in separator.join(map(str, cells)).splitlines()[1:])
        if any(_ADDRESS.fullmatch(line[self._email_at].strip()) for line in lines if len(line) > self._email_at):
            return True
        if any(cell.count(separator) >= self._width - 1 for cell in broken):
            message = translatable("A cell has several lines that look like rows. Check its quotation marks.")
            self._findings.remark(message, self._row)
        return False

    def _sku(self, cell: Cell) -> str:
        sku = _identifier(cell)
        # Only a remark, since some real SKUs look like this.
        if _FORMATTED.fullmatch(sku):
            message = translatable(
                "The SKU looks like a number that a spreadsheet has formatted. It is loaded unchanged, so check it."
            )
            self._findings.remark(message, self._row)
        return sku

    def _number(self, cell: Cell) -> Cell:
        self.numbers.see(cell, self._row)
        return cell

    def _date(self, cell: Cell) -> Cell:
        self.dates.see(cell, self._row)
        return cell

    def _store(self, cell: Cell) -> int:
        if store_id := self._exact_stores.get(_text(cell)) or self._stores.get(fold(_text(cell))):
            return store_id
        raise Unreadable(translatable("There is no such store. Use one of: %(codes)s."), codes=self._store_codes)


def _tidy(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", storable(trim(cell)))


def _name(cell: Cell) -> str:
    return _text(shortened(cell, MAX_NAME_LENGTH) if isinstance(cell, str) else cell, MAX_NAME_LENGTH)


def _text(cell: Cell, limit: int = MAX_LABEL_LENGTH) -> str:
    text = cell if isinstance(cell, str) else f"{cell:.15G}" if isinstance(cell, float) else str(cell)
    if text in _ERRORS:
        raise Unreadable(translatable("The cell holds a formula without a result. Enter its value."))
    if len(text) > limit:
        raise Unreadable(translatable("Use at most %(limit)s characters."), limit=limit)
    return text if text.isprintable() else one_line(text).replace("\N{NO-BREAK SPACE}", " ")


def _identifier(cell: Cell) -> str:
    if isinstance(cell, datetime):
        raise Unreadable(translatable("A spreadsheet has turned this into a date. Format the column as text."))
    text = _text(cell)
    if isinstance(cell, str) and not cell.isprintable():
        if "\n" in cell or "\r" in cell:
            raise Unreadable(translatable("The cell has several lines. Give each product a row, and check the quotes."))
        text = cell  # keep it unchanged, since the shop's SKU has the same characters
    if _SHORTENED.fullmatch(text):
        raise Unreadable(
            translatable(
                "A spreadsheet has cut digits off this number. Upload the shop's original export, without saving "
                "it in a spreadsheet."
            )
        )
    return (kept[1] or kept[2]) if (kept := _KEPT_AS_TEXT.fullmatch(text)) else text


def _order_number(cell: Cell) -> str:
    number = _identifier(cell)
    if not number or _FORMATTED.fullmatch(number):
        raise Unreadable(translatable("A spreadsheet has formatted this as a number. Write it as the shop does."))
    return number


def _shop_id(cell: Cell) -> str:
    """Shopify's ids have 13 digits, which a spreadsheet cuts when it saves CSV. The order number can replace them."""
    if _SHORTENED.fullmatch(_text(cell)):
        raise Unreadable(translatable("A spreadsheet has cut digits off this id. Delete this column, or export again."))
    return _order_number(cell)


def _address(cell: Cell) -> str:
    if not _ADDRESS.fullmatch(address := _text(cell)):
        raise Unreadable(translatable("Enter one email address, or leave the cell empty."))
    return address


def _locale(cell: Cell) -> str:
    if locale := known_locale(_text(cell)):
        return locale
    raise Unreadable(translatable("Enter a language or a locale, such as de or de_DE."))
