"""Finds the table of orders in a file: CSV, xlsx, or the zip in which Shopify mails a large export."""

import csv
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from io import SEEK_END, TextIOWrapper
from itertools import islice
from typing import IO, cast
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from pm.order_files.columns import Columns
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.workbook import INDEX, Cell, Rows, Workbook
from pm.text import storable, translatable

MAX_UNPACKED_GIGABYTES = 2
MAX_EMPTY_ROWS = 2_000_000  # a spreadsheet may save all its 1,048,576 rows
_MAX_TITLE_ROWS = 50
_MAX_SHEETS = 100
_MAX_LINE_LENGTH = 1024 * 1024
_DAMAGE = (BadZipFile, ParseError, zlib.error, EOFError, LookupError, ValueError, RuntimeError)


@dataclass
class _Sheet:
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    readers: list[Callable[[IO[bytes]], Rows]]  # the ways in which it might be read


@dataclass
class Table:
    sheet: _Sheet
    read: Callable[[IO[bytes]], Rows]
    header_row: int
    columns: Columns
    share_read: float = 0

    @property
    def has_separators(self) -> bool:
        return self.read in _CSV_READERS

    def rows(self) -> Iterator[tuple[int, list[Cell]]]:
        """Those below the header."""
        empty_rows = 0
        with _naming_damage(), self.sheet.open() as stream:
            for number, cells in self.read(stream):
                if number % 256 == 0:
                    self.share_read = stream.tell() / self.sheet.size
                if not any(cells) and (empty_rows := empty_rows + 1) > MAX_EMPTY_ROWS:
                    message = translatable("The file has more empty rows than the limit of %(limit)s. Delete them.")
                    raise Unreadable(message, limit=MAX_EMPTY_ROWS)
                if number > self.header_row:
                    yield number, cells


def unpacked_size(file: IO[bytes]) -> int:
    """The most that a check has to read."""
    with suppress(*_DAMAGE), ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())
    return file.seek(0, SEEK_END)


def find_table(file: IO[bytes]) -> Table:
    with _naming_damage():
        found = [table for sheet in islice(_sheets(file), _MAX_SHEETS) if (table := _likeliest_table(sheet))]
    if not found:
        raise Unreadable(translatable("The file is empty. Export the orders again."))
    if len(whole := [table.sheet.name for table in found if not table.columns.missing]) > 1:
        message = translatable("There are several tables of orders: %(names)s. Load each from a file of its own.")
        raise Unreadable(message, names=storable(", ".join(whole))[:500])
    table = max(found, key=lambda table: table.columns.fit)
    table.columns.check(table.header_row)
    return table


def _likeliest_table(sheet: _Sheet) -> Table | None:
    best, trouble = None, None
    for read in sheet.readers:
        try:
            with sheet.open() as stream:
                for number, cells in islice(read(stream), _MAX_TITLE_ROWS + 1):
                    columns = Columns(cells[:1000])
                    if any(cells) and (not best or columns.fit > best.columns.fit):
                        best = Table(sheet, read, number, columns)
        except _BrokenQuotes as error:  # as with any wrong separator; with the right one, it comes again later
            trouble = error
    if trouble and not best:
        raise trouble
    return best


def _sheets(file: IO[bytes]) -> Iterator[_Sheet]:
    size = file.seek(0, SEEK_END)
    if _rewound(file).read(4) != b"PK\x03\x04":
        yield _Sheet("", size, lambda: nullcontext(_rewound(file)), _CSV_READERS)
        return
    archive = ZipFile(file)
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if sum(sizes.values()) > MAX_UNPACKED_GIGABYTES * 1024**3:
        message = translatable("Unpacked, the file is over the limit of %(limit)s GB. Split it.")
        raise Unreadable(message, limit=MAX_UNPACKED_GIGABYTES)
    if INDEX in sizes:
        workbook = Workbook(archive)
        for name, path in workbook.visible_sheets():
            yield _Sheet(name, sizes[path], partial(archive.open, path), [workbook.rows])
    elif paths := [path for path in sizes if path.lower().endswith(".csv") and not path.startswith("__MACOSX/")]:
        yield from (_Sheet(path, sizes[path], partial(archive.open, path), _CSV_READERS) for path in paths)
    else:
        raise BadZipFile


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


class _BrokenQuotes(Unreadable):
    pass


def _csv_rows(stream: IO[bytes], separator: str) -> Rows:
    text, number = TextIOWrapper(stream, "utf-8-sig", newline=""), 0
    try:
        rows = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
        for number, cells in enumerate(rows, start=1):
            yield number, cast(list[Cell], cells)
    except csv.Error:
        message = translatable("A quotation mark is out of place, or a cell is too long. The rows below were not read.")
        raise _BrokenQuotes(message, number + 1) from None
    finally:
        if not stream.closed:
            text.detach()  # or it would close the file


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(_MAX_LINE_LENGTH):
        if len(line) == _MAX_LINE_LENGTH:
            raise csv.Error
        yield line


_CSV_READERS: list[Callable[[IO[bytes]], Rows]] = [partial(_csv_rows, separator=each) for each in ",;\t|"]


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise Unreadable(translatable("The file is not in UTF-8. Save it as CSV UTF-8, or as xlsx.")) from None
    except _DAMAGE:
        raise Unreadable(translatable("The file is damaged, or of another kind. Save it as CSV or xlsx.")) from None
