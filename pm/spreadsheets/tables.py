"""Finds the tables in a file: for each sheet, the separator and the header row that best fit the wanted columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO, Generic, TypeVar

from pm.spreadsheets.cells import Cell
from pm.spreadsheets.columns import Columns
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.sheets import SEPARATORS, BrokenQuotes, Reader, Sheet, as_unreadable, sheets_of
from pm.text import translatable

MAX_EMPTY_ROWS = 2_000_000  # a spreadsheet may save all its 1,048,576 rows
_MAX_TITLE_ROWS = 50
_MAX_SHEETS = 100

C = TypeVar("C", bound=Columns)


@dataclass
class Table(Generic[C]):
    sheet: Sheet
    read: Reader
    header_row: int
    columns: C
    separator: str | None  # None in a workbook
    share_read: float = 0

    def rows_above(self) -> list[tuple[int, list[Cell]]]:
        with as_unreadable(), self.sheet.open() as stream:
            return [row for row in islice(self.read(stream), self.header_row - 1) if row[0] < self.header_row]

    def rows(self) -> Iterator[tuple[int, list[Cell]]]:
        """Yields the rows below the header, with their numbers."""
        empty_rows = 0
        with as_unreadable(), self.sheet.open() as stream:
            for number, cells in self.read(stream):
                if number % 256 == 0:
                    self.share_read = stream.tell() / self.sheet.size
                if not any(cells) and (empty_rows := empty_rows + 1) > MAX_EMPTY_ROWS:
                    message = translatable("The file has more empty rows than the limit of %(limit)s. Delete them.")
                    raise Unreadable(message, limit=MAX_EMPTY_ROWS)
                if number > self.header_row:
                    yield number, cells


def find_tables(file: IO[bytes], wanted: Callable[[Sequence[object]], C]) -> list[Table[C]]:
    """Returns one table for each sheet that is not empty, even if it lacks required columns."""
    with as_unreadable():
        return [table for sheet in islice(sheets_of(file), _MAX_SHEETS) if (table := _likeliest_table(sheet, wanted))]


def _likeliest_table(sheet: Sheet, wanted: Callable[[Sequence[object]], C]) -> Table[C] | None:
    best, trouble = None, None
    for read in sheet.readers:
        try:
            with sheet.open() as stream:
                for number, cells in islice(read(stream), _MAX_TITLE_ROWS + 1):
                    columns = wanted(cells[:1000])
                    if any(cells) and (not best or columns.fit > best.columns.fit):
                        best = Table(sheet, read, number, columns, SEPARATORS.get(read))
        except BrokenQuotes as error:  # likely the wrong separator; if not, `Table.rows` raises it again
            trouble = error
    if trouble and not best:
        raise trouble
    return best
