"""Checks one row at a time, and returns its values under our names for the columns."""

from collections.abc import Callable

from pm.extensions.language import known_locale
from pm.matching.patterns import fold
from pm.order_files.columns import OrderColumns
from pm.order_files.findings import Findings
from pm.spreadsheets.cells import ADDRESS, SHORTENED, address, long_text, order_number, text
from pm.spreadsheets.numbers_and_dates import DATE_ORDERS, DECIMAL_MARKS, Convention, date_readings, number_readings
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.rows import RowReader
from pm.spreadsheets.tables import Table
from pm.spreadsheets.workbook import Cell
from pm.stores.lookup import stores_by_id
from pm.stores.models import Source
from pm.text import translatable


class OrderRowReader(RowReader):
    def __init__(self, table: Table[OrderColumns], source: Source, date_order: str | None, findings: Findings) -> None:
        self.dates = Convention(date_readings, [date_order] if date_order else DATE_ORDERS)
        self.numbers = Convention(number_readings, DECIMAL_MARKS)
        stores = stores_by_id().values()
        self._store_codes = ", ".join(store.code for store in stores)
        self._stores = {fold(name): store_id for name, store_id in source.store_map.items()}
        self._stores = self._stores | {fold(store.code): store.id for store in stores}
        self._exact_stores = {store.code: store.id for store in stores}  # older ones may differ by case alone
        checks: dict[str, Callable[[Cell], object]] = {
            "order": order_number,
            "id": _shop_id,
            **dict.fromkeys(("qty", "price", "total"), self._number),
            "email": address,
            "date": self._date,
            "store": self._store,
            "locale": _locale,
            **dict.fromkeys(("name", "first_name", "last_name", "buyer_name", "recipient_name"), long_text),
        }
        super().__init__(table, checks, findings)

    def _above_header(self, row: int, filled: list[str]) -> None:
        if len(filled) >= len(OrderColumns.required) and any(map(ADDRESS.fullmatch, filled)):
            message = translatable("This row looks like an order, but it is above the header. Move the header up.")
            self._findings.refuse(Unreadable(message), row)
        else:
            super()._above_header(row, filled)

    def _lack_of(self, given: dict[str, Cell]) -> str | None:
        if "order" not in given:
            return translatable("The row has no order number. Enter it, or delete the row.")
        if not given.keys() & {"sku", "name"}:
            return translatable("The row names no product. Enter its SKU, or delete the row.")
        return None

    def _number(self, cell: Cell) -> Cell:
        self.numbers.see(cell, self._row)
        return cell

    def _date(self, cell: Cell) -> Cell:
        self.dates.see(cell, self._row)
        return cell

    def _store(self, cell: Cell) -> int:
        if store_id := self._exact_stores.get(text(cell)) or self._stores.get(fold(text(cell))):
            return store_id
        raise Unreadable(translatable("There is no such store. Use one of: %(codes)s."), codes=self._store_codes)


def _shop_id(cell: Cell) -> str:
    """Shopify's ids have 13 digits, which a spreadsheet cuts when it saves CSV. The order number can replace them."""
    if SHORTENED.fullmatch(text(cell)):
        raise Unreadable(translatable("A spreadsheet has cut digits off this id. Delete this column, or export again."))
    return order_number(cell)


def _locale(cell: Cell) -> str:
    if locale := known_locale(text(cell)):
        return locale
    raise Unreadable(translatable("Enter a language or a locale, such as de or de_DE."))
