"""Opens a CSV file, an xlsx workbook or a zip of CSV files as sheets of numbered rows."""

import csv
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from io import SEEK_END, TextIOWrapper
from typing import IO, cast
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from pm.spreadsheets.cells import Cell, Rows
from pm.spreadsheets.problems import Unreadable
from pm.text import translatable

MAX_UNPACKED_GIGABYTES = 2
_MAX_LINE_LENGTH = 1024 * 1024
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_DAMAGE = (BadZipFile, ParseError, zlib.error, EOFError, LookupError, ValueError, RuntimeError)

Reader = Callable[[IO[bytes]], Rows]


@dataclass
class Sheet:
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    readers: list[Reader]  # for CSV, one for each possible separator


def unpacked_size(file: IO[bytes]) -> int:
    """Returns the most bytes that reading the file can take."""
    with suppress(*_DAMAGE), ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())
    return file.seek(0, SEEK_END)


def sheets_of(file: IO[bytes]) -> Iterator[Sheet]:
    size = file.seek(0, SEEK_END)
    if _rewound(file).read(4) != b"PK\x03\x04":
        yield Sheet("", size, lambda: nullcontext(_rewound(file)), CSV_READERS)
        return
    archive = ZipFile(file)
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if sum(sizes.values()) > MAX_UNPACKED_GIGABYTES * 1024**3:
        message = translatable("Unpacked, the file is over the limit of %(limit)s GB. Split it.")
        raise Unreadable(message, limit=MAX_UNPACKED_GIGABYTES)
    if "xl/workbook.xml" in sizes:
        from pm.spreadsheets.workbook import Workbook  # only now, since openpyxl is slow to import

        workbook = Workbook(archive)
        for name, path in workbook.visible_sheets():
            yield Sheet(name, sizes[path], partial(archive.open, path), [workbook.rows])
    elif paths := [path for path in sizes if path.lower().endswith(".csv") and not path.startswith("__MACOSX/")]:
        yield from (Sheet(path, sizes[path], partial(archive.open, path), CSV_READERS) for path in paths)
    else:
        raise BadZipFile


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


class BrokenQuotes(Unreadable):
    pass


def _csv_rows(stream: IO[bytes], separator: str) -> Rows:
    text, number = TextIOWrapper(stream, "utf-8-sig", newline=""), 0
    try:
        rows = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
        for number, cells in enumerate(rows, start=1):
            yield number, cast(list[Cell], cells)
    except csv.Error:
        message = translatable("A quotation mark is out of place, or a cell is too long. The rows below were not read.")
        raise BrokenQuotes(message, number + 1) from None
    finally:
        if not stream.closed:
            text.detach()  # or it would close the file


def tab_separated_lines(stream: IO[bytes]) -> Rows:
    """For reports that never quote, so that a quotation mark is text. A spreadsheet's quotes are still taken off."""
    text = TextIOWrapper(stream, "utf-8-sig")
    try:
        for number, line in enumerate(_lines(text), start=1):
            cells = line.removesuffix("\n").split("\t")
            yield number, [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells]
    except csv.Error as error:
        raise ValueError from error
    finally:
        if not stream.closed:
            text.detach()


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(_MAX_LINE_LENGTH):
        if len(line) == _MAX_LINE_LENGTH:
            raise csv.Error
        yield line


SEPARATORS: dict[Reader, str] = {partial(_csv_rows, separator=each): each for each in ",;\t|"}
CSV_READERS = list(SEPARATORS)


@contextmanager
def as_unreadable() -> Iterator[None]:
    """Turns the errors of the zip, XML and text readers into one that tells the user what to do."""
    try:
        yield
    except UnicodeDecodeError:
        raise Unreadable(translatable("The file is not in UTF-8. Save it as CSV UTF-8, or as xlsx.")) from None
    except _DAMAGE:
        raise Unreadable(translatable("The file is damaged, or of another kind. Save it as CSV or xlsx.")) from None
