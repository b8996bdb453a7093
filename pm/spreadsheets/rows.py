"""Checks a table's rows, and returns their values under our names for the columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any

from pm.spreadsheets.cells import ADDRESS, FORMATTED, Cell, identifier, text, tidy
from pm.spreadsheets.columns import Columns
from pm.spreadsheets.findings import FileFindings
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.tables import Table, find_tables
from pm.text import storable, translatable

Checks = Mapping[str, Callable[[Cell], object]]
Row = tuple[int, dict[str, Any]]  # its number in the file, and its values


def read_rows(
    file: IO[bytes],
    wanted: Callable[[Sequence[object]], Columns],
    checks: Checks,
    findings: FileFindings,
    most_rows: int | None = None,
) -> Iterator[Row]:
    """Yields the good rows of the file's one table, with their numbers. All problems go into the findings."""
    try:
        table = _only_table(file, wanted, findings)
        reader = RowReader(table, checks, findings)
        for row, cells in table.rows_above():
            reader.read_above_header(row, cells)
        for row, cells in table.rows():
            values = reader.read(row, cells)
            if most_rows and findings.rows > most_rows:
                message = translatable("The file has more rows than the limit of %(limit)s. Split it.")
                raise Unreadable(message, limit=most_rows)
            if values is not None:
                yield row, values
        if not findings.rows:
            raise Unreadable(translatable("The file has no rows below its header."))
    except Unreadable as error:
        findings.refuse(error)


def _only_table(file: IO[bytes], wanted: Callable[[Sequence[object]], Columns], findings: FileFindings) -> Table[Any]:
    if not (found := find_tables(file, wanted)):
        raise Unreadable(translatable("The file is empty."))
    if len(complete := [table.sheet.name for table in found if not table.columns.missing]) > 1:
        message = translatable("There are several tables: %(names)s. Load each from a file of its own.")
        raise Unreadable(message, names=storable(", ".join(complete))[:500])
    table = max(found, key=lambda table: table.columns.fit)
    columns = table.columns
    if not columns.positions:  # the row may be a buyer's, so it is not quoted
        message = translatable("No row names the columns. Add a first row with: %(names)s.")
        raise Unreadable(message, names=", ".join(columns.missing))
    findings.columns, findings.unused_columns = columns.used, columns.unused
    findings.unused_sheets = [storable(each.sheet.name[:80]) for each in found if each is not table]
    if columns.missing:
        message = translatable("These columns are missing: %(missing)s. The row has: %(found)s.")
        headings = ", ".join(filter(None, columns.headings[:30]))
        raise Unreadable(message, table.header_row, missing=", ".join(columns.missing), found=headings)
    columns.check_unique(table.header_row)
    return table


class RowReader:
    def __init__(self, table: Table[Any], checks: Checks, findings: FileFindings) -> None:
        """A column without a check is read as text, or as a SKU if that is its name."""
        self._findings, self._row = findings, 0
        self._separator, self._width = table.separator, len(table.columns.headings)
        self._email_at = table.columns.positions.get("email")
        checks = {"sku": self._sku, **checks}
        self._checks = [(name, at, checks.get(name, text)) for name, at in table.columns.positions.items()]

    def read_above_header(self, row: int, cells: list[Cell]) -> None:
        if filled := [str(cell) for cell in map(tidy, cells) if cell != ""]:
            self._above_header(row, filled)

    def read(self, row: int, cells: list[Cell]) -> dict[str, Any] | None:
        """Returns None for a row that is empty, repeats the header or has a problem. Empty cells are left out."""
        given = {name: cell for name, at, _ in self._checks if at < len(cells) and (cell := tidy(cells[at])) != ""}
        if not given and not any("@" in str(cell) for cell in cells):
            if any(map(tidy, cells)):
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
        if self._separator and any(map(tidy, cells[self._width :])):
            return translatable(
                "The row has more cells than the header. Put quotes around text that holds a separator."
            )
        return self._lack_of(given)

    def _lack_of(self, given: dict[str, Cell]) -> str | None:
        """For a subclass to say what a row must hold."""
        return None

    def _above_header(self, row: int, filled: list[str]) -> None:
        self._findings.remark(translatable("The row is above the header, so it is left out."), row)

    def _holds_other_rows(self, cells: list[Cell]) -> bool:
        """Two stray quotation marks make one cell of all that lies between them, and that is valid CSV."""
        if not (separator := self._separator):
            return False
        broken = [cell for cell in map(str, cells) if ("\n" in cell or "\r" in cell) and separator in cell]
        if not broken:
            return False
        like_rows = [cell for cell in broken if cell.count(separator) >= self._width - 1]
        if (email_at := self._email_at) is not None:
            lines = (line.split(separator) for line in separator.join(map(str, cells)).splitlines()[1:])
            if any(ADDRESS.fullmatch(line[email_at].strip()) for line in lines if len(line) > email_at):
                return True
        elif any(cells[at] in like_rows for _, at, _ in self._checks if at < len(cells)):
            return True
        if like_rows:
            message = translatable("A cell has several lines that look like rows. Check its quotation marks.")
            self._findings.remark(message, self._row)
        return False

    def _sku(self, cell: Cell) -> str:
        sku = identifier(cell)
        # Only a remark, since some real SKUs look like this.
        if FORMATTED.fullmatch(sku):
            message = translatable(
                "The SKU looks like a number that a spreadsheet has formatted. It is loaded unchanged, so check it."
            )
            self._findings.remark(message, self._row)
        return sku
