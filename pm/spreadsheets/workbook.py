"""Streams the sheets of an xlsx file. openpyxl's own reader keeps up to a kilobyte for each row that it has read."""

import posixpath
import re
from array import array
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import IO, cast
from xml.etree.ElementTree import Element, XMLPullParser
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from pm.spreadsheets.cells import Cell, Rows
from pm.spreadsheets.problems import Unreadable
from pm.text import translatable

_INDEX = "xl/workbook.xml"
_MAX_ELEMENT_BYTES = 2 * 1024 * 1024
_MAX_TEXT_BYTES = 100 * 1024 * 1024
_MAX_FORMATS = 65_536
_TOO_LARGE = translatable("This workbook holds too much text. Save its orders as CSV UTF-8.")


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        links = list(self._elements("xl/_rels/workbook.xml.rels", "Relationship"))
        self._paths = {link.get("Id"): posixpath.join("/xl", link.attrib["Target"])[1:] for link in links}
        parts = {link.attrib["Type"].rpartition("/")[2]: self._paths[link.get("Id")] for link in links}
        from_1904 = any(each.get("date1904") in ("1", "true") for each in self._elements(_INDEX, "workbookPr"))
        self._epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH
        formats = dict(self._formats(parts["styles"])) if "styles" in parts else {}
        self._date_styles = {style for style, code in formats.items() if is_date_format(code)}
        self._padded_styles = {style: len(code) for style, code in formats.items() if re.fullmatch("00+", code)}
        # One buffer takes a third of the memory that a list of strings would.
        self._texts, self._ends = bytearray(), array("I", [0])
        for shared in self._elements(parts["sharedStrings"], "si") if "sharedStrings" in parts else ():
            self._texts += _text_of(shared).encode(errors="replace")
            self._ends.append(len(self._texts))
            if len(self._texts) + 4 * len(self._ends) > _MAX_TEXT_BYTES:
                raise Unreadable(_TOO_LARGE)

    def visible_sheets(self) -> Iterator[tuple[str, str]]:
        """Yields each sheet's name, and its path in the archive."""
        for sheet in self._elements(_INDEX, "sheet"):
            if sheet.get("state", "visible") == "visible":
                link = next(value for name, value in sheet.items() if name.endswith("}id"))
                yield sheet.attrib["name"], self._paths[link]

    def rows(self, stream: IO[bytes]) -> Rows:
        number = 0
        for row in _elements(stream, "row"):
            number, namespace = max(number + 1, int(row.get("r", 0))), row.tag.removesuffix("row")
            cells: list[Cell] = []
            for cell in row:
                if (value := self._value(cell, namespace)) != "" or "r" not in cell.attrib:
                    letters = cell.get("r", "").rstrip("0123456789")
                    cells += [""] * (column_index_from_string(letters) - 1 - len(cells)) if letters else []
                    cells.append(value)
            yield number, cells

    def _value(self, cell: Element, namespace: str) -> Cell:
        kind, text = cell.get("t", "n"), cell.findtext(namespace + "v") or ""
        if kind == "inlineStr":
            return "".join(map(_text_of, cell.findall(namespace + "is")))
        if not text:
            is_uncalculated = kind == "n" and cell.find(namespace + "f") is not None
            return "#VALUE!" if is_uncalculated else ""
        if kind == "s":
            return self._texts[self._ends[int(text)] : self._ends[int(text) + 1]].decode()
        if kind != "n":
            return text
        number, style = float(text), cell.get("s")
        if style in self._date_styles and 1 <= number < 1e6:
            return cast(datetime, from_excel(number, self._epoch))
        if style in self._padded_styles and number.is_integer():
            return f"{number:0{self._padded_styles[style]}.0f}"  # the sheet shows 750 as 00750
        return number

    def _formats(self, path: str) -> Iterator[tuple[str, str]]:
        """The number format of each style."""
        own = islice(self._elements(path, "numFmt"), _MAX_FORMATS)
        codes = BUILTIN_FORMATS | {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in own}
        for position, style in enumerate(islice(self._elements(path, "xf", within="cellXfs"), _MAX_FORMATS)):
            yield str(position), codes.get(int(style.get("numFmtId", 0)), "")

    def _elements(self, path: str, name: str, within: str = "") -> Iterator[Element]:
        with self._archive.open(path) as stream:
            yield from _elements(stream, name, within)


def _elements(stream: IO[bytes], name: str, within: str = "") -> Iterator[Element]:
    """Yields each element of that name, and frees it afterwards."""
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    ancestors: list[Element] = []
    wanted, pending_bytes = None, 0
    while chunk := stream.read(64 * 1024):
        parser.feed(chunk)
        if (pending_bytes := pending_bytes + len(chunk)) > _MAX_ELEMENT_BYTES or len(ancestors) > 64:
            raise Unreadable(_TOO_LARGE)
        for event, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
            if wanted is not None and element is not wanted:
                continue
            if event == "start":
                if element.tag.rpartition("}")[2] == name and ancestors and ancestors[-1].tag.endswith(within):
                    wanted = element
                ancestors.append(element)
                continue
            if element is wanted:
                yield element
            wanted, pending_bytes = None, 0
            ancestors.pop()
            if ancestors:
                ancestors[-1].remove(element)
    parser.close()


def _text_of(rich_text: Element) -> str:
    """Joins the pieces of a formatted text, without its pronunciation hints."""
    parts = (part if part.tag.endswith("}t") else part.find("{*}t") for part in rich_text if part.tag[-3:] != "rPh")
    text = "".join(part.text or "" for part in parts if part is not None)
    return unescape(text) if "_x" in text else text
