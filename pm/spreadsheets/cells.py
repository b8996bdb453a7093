"""Checks one cell, and notices what a spreadsheet has done to it."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime

from pm.spreadsheets.problems import Unreadable
from pm.text import one_line, shortened, storable, translatable, trim

Cell = str | float | datetime
Rows = Iterator[tuple[int, list[Cell]]]  # each with the number that a spreadsheet shows beside it

MAX_LABEL_LENGTH = 255
MAX_NAME_LENGTH = 1_000

_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#BEZUG!", "#WERT!"}
ADDRESS = re.compile(r"[^@\s<>]+@[^@\s<>]+")
_KEPT_AS_TEXT = re.compile(r"""'(\d+)|="(.*)\"""")  # the two ways to keep a spreadsheet from dropping zeros
SHORTENED = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)
FORMATTED = re.compile(r"\d+[.,]00?|[1-9]\d{0,2}([.,\s]\d{3})+")


def tidy(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", storable(trim(cell)))


def long_text(cell: Cell) -> str:
    return text(shortened(cell, MAX_NAME_LENGTH) if isinstance(cell, str) else cell, MAX_NAME_LENGTH)


def text(cell: Cell, limit: int = MAX_LABEL_LENGTH) -> str:
    value = cell if isinstance(cell, str) else f"{cell:.15G}" if isinstance(cell, float) else str(cell)
    if value in _ERRORS:
        raise Unreadable(translatable("The cell holds a formula without a result. Enter its value."))
    if len(value) > limit:
        raise Unreadable(translatable("Use at most %(limit)s characters."), limit=limit)
    return value if value.isprintable() else one_line(value).replace("\N{NO-BREAK SPACE}", " ")


def identifier(cell: Cell) -> str:
    if isinstance(cell, datetime):
        raise Unreadable(translatable("A spreadsheet has turned this into a date. Format the column as text."))
    value = text(cell)
    if isinstance(cell, str) and not cell.isprintable():
        if "\n" in cell or "\r" in cell:
            raise Unreadable(translatable("The cell has several lines. Give each product a row, and check the quotes."))
        value = cell  # keep it unchanged, since the shop's SKU has the same characters
    if SHORTENED.fullmatch(value):
        raise Unreadable(
            translatable(
                "A spreadsheet has cut digits off this number. Upload the shop's original export, without saving "
                "it in a spreadsheet."
            )
        )
    return (kept[1] or kept[2]) if (kept := _KEPT_AS_TEXT.fullmatch(value)) else value


def order_number(cell: Cell) -> str:
    number = identifier(cell)
    if not number or FORMATTED.fullmatch(number):
        raise Unreadable(translatable("A spreadsheet has formatted this as a number. Write it as the shop does."))
    return number


def address(cell: Cell) -> str:
    if not ADDRESS.fullmatch(address := text(cell)):
        raise Unreadable(translatable("Enter one email address, or leave the cell empty."))
    return address
