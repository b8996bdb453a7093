"""Checks one row at a time, and returns its values under our names for the columns."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from babel import Locale

from pm.extensions.language import known_locale
from pm.matching.patterns import fold
from pm.order_files.columns import CONTACT, OrderColumns
from pm.order_files.findings import Findings
from pm.spreadsheets.cells import ADDRESS, SHORTENED, Cell, address, identifier, long_text, order_number, text, tidy
from pm.spreadsheets.numbers_and_dates import DATE_ORDERS, DECIMAL_MARKS, Convention, date_readings, number_readings
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.rows import RowReader
from pm.spreadsheets.tables import Table
from pm.stores.lookup import stores_by_id
from pm.stores.models import Source
from pm.text import translatable

UNREADABLE_TOTAL = translatable("The total is not a clear amount, so it is left out.")
_UNKNOWN_COUNTRY = translatable("The country is not a known one, so it is left out. Write it like DE.")
_SPOILED_IDENTIFIER = translatable(
    "A lot, serial number or product id cannot be read, so it is left out. Format its column as text."
)
_SPOILED_CONTACT = translatable(
    "A part of the postal address or the phone number cannot be read, so it is left out. Format its column as text."
)
_PLACEHOLDER = re.compile(r"[\W_]*|n/a|n\.a\.|k\. ?a\.|nan|null|none|unknown|unbekannt|keine?", re.IGNORECASE)


class OrderRowReader(RowReader):
    def __init__(self, table: Table[OrderColumns], source: Source, date_order: str | None, findings: Findings) -> None:
        self.dates = Convention(date_readings, [date_order] if date_order else DATE_ORDERS)
        self.numbers = Convention(number_readings, DECIMAL_MARKS)
        # Shopify writes all numbers alike. In another file an odd total must not put the quantities in doubt.
        self.totals = self.numbers if table.columns.is_shopify else Convention(number_readings, DECIMAL_MARKS)
        stores = stores_by_id().values()
        self._store_codes = ", ".join(store.code for store in stores)
        self._stores = {fold(name): store_id for name, store_id in source.store_map.items()}
        self._stores = self._stores | {fold(store.code): store.id for store in stores}
        self._exact_stores = {store.code: store.id for store in stores}  # older ones may differ by case alone
        checks: dict[str, Callable[[Cell], object]] = {
            "order": order_number,
            "id": _shop_id,
            **dict.fromkeys(("qty", "price"), self._seen_by(self.numbers)),
            "total": self._optional(self._seen_by(self.totals), UNREADABLE_TOTAL),
            **dict.fromkeys(("country", "billing_country"), self._optional(_country, _UNKNOWN_COUNTRY)),
            "product_id": self._optional(identifier, _SPOILED_IDENTIFIER),
            **dict.fromkeys(("lot", "serial"), self._optional(_attribute, _SPOILED_IDENTIFIER)),
            **dict.fromkeys(CONTACT, self._optional(_contact, _SPOILED_CONTACT)),
            "email": address,
            "date": self._seen_by(self.dates),
            "store": self._store,
            "locale": _locale,
            **dict.fromkeys(("name", "first_name", "last_name", "buyer_name"), long_text),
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

    def read(self, row: int, cells: list[Cell]) -> dict[str, Any] | None:
        values = super().read(row, cells)
        return values and {name: value for name, value in values.items() if value is not None}

    def _optional(self, check: Callable[[Cell], object], remark: str) -> Callable[[Cell], object]:
        """A malformed fact counts as missing, and does not keep its order from loading."""

        def checked(cell: Cell) -> object:
            try:
                return check(cell)
            except Unreadable:
                self._findings.remark(remark, self._row)
                return None

        return checked

    def _seen_by(self, convention: Convention[Any]) -> Callable[[Cell], Cell]:
        """The cell is read later, once the whole file has shown how it is meant."""

        def see(cell: Cell) -> Cell:
            convention.see(cell, self._row)
            return cell

        return see

    def _store(self, cell: Cell) -> int:
        if store_id := self._exact_stores.get(text(cell)) or self._stores.get(fold(text(cell))):
            return store_id
        raise Unreadable(translatable("There is no such store. Use one of: %(codes)s."), codes=self._store_codes)


def lots_or_serials(cell: Cell) -> list[str]:
    """A recall would miss a buyer if a list counted as one value, or if `n/a` counted as a known lot."""
    return [value for value in re.split(r"\s*(?:,\s|;)\s*", identifier(cell)) if not _PLACEHOLDER.fullmatch(value)]


def _attribute(cell: Cell) -> str | None:
    return "\n".join(lots_or_serials(cell)) or None


def _contact(cell: Cell) -> str | None:
    """Keeps the lines of an address. An export puts an apostrophe before a postcode or a phone number."""
    parts = cell.splitlines() if isinstance(cell, str) else [cell]
    lines = (re.sub(r"^'(?=[\d+])", "", identifier(tidy(part))) for part in parts)
    return "\n".join(line for line in lines if not _PLACEHOLDER.fullmatch(line)) or None


def _shop_id(cell: Cell) -> str:
    """Shopify's ids have 13 digits, which a spreadsheet cuts when it saves CSV. The order number can replace them."""
    if SHORTENED.fullmatch(text(cell)):
        raise Unreadable(translatable("A spreadsheet has cut digits off this id. Delete this column, or export again."))
    return order_number(cell)


def _country(cell: Cell) -> str:
    if code := _countries().get(fold(text(cell))):
        return code
    raise Unreadable(_UNKNOWN_COUNTRY)


@cache
def _countries() -> dict[str, str]:
    """The codes, by themselves and by their English and German names."""
    named = [pair for language in ("en", "de") for pair in Locale(language).territories.items() if pair[0].isalpha()]
    return {"uk": "GB", "usa": "US"} | {fold(key): code for code, name in named for key in (code, name)}


def _locale(cell: Cell) -> str:
    if locale := known_locale(text(cell)):
        return locale
    raise Unreadable(translatable("Enter a language or a locale, such as de or de_DE."))
