"""Results go to standard output; progress and warnings to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import click
from rich.cells import cell_len
from rich.console import Console

from pm.errors import UserError
from pm.spreadsheets.csv_output import csv_lines
from pm.spreadsheets.findings import FileFindings
from pm.text import one_line

_WIDEST_COLUMN = 120  # a longer text pushes its own row aside, and not every other


def format_option(*formats: str) -> Callable[[Any], Any]:
    choice = click.Choice(formats, case_sensitive=False)
    return click.option("--format", type=choice, default=formats[0], show_default=True)


def print_rows(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], format: str) -> None:
    """As `table`, `csv` or `json`, in bounded memory."""
    cells = ([row[column] for column in columns] for row in rows)
    if format == "json":
        sys.stdout.writelines(_json_lines(dict(zip(columns, row, strict=True)) for row in cells))
    else:
        sys.stdout.writelines(csv_lines(columns, cells) if format == "csv" else _table_lines(columns, cells))


def tell(message: str) -> None:
    click.echo(message, err=True)


def warn(message: str) -> None:
    tell(f"Warning: {message}")


def report_findings(findings: FileFindings, advice: str = "") -> None:
    """Says how a file was read. Raises UserError if it has problems."""
    if findings.columns:
        tell(
            "Columns: "
            + listed(f"{each} as {name}" if each != name else name for name, each in findings.columns.items())
        )
    if findings.unused_columns:
        tell(f"Not used: {listed(findings.unused_columns)}")
    if findings.unused_sheets:
        warn(f"Sheets that were not read: {listed(findings.unused_sheets)}")
    for problem in findings.problems:
        place = [problem.row and f"Row {problem.row}", problem.column, problem.value and f'"{problem.value}"']
        tell(": ".join(filter(None, [listed(filter(None, place)), problem.words])))
    if findings.problems:
        raise UserError(f"Nothing was loaded. Problems found: {findings.problem_count}.{advice}")
    for message, remark in findings.remarks.items():
        more = f" and {remark.count - len(remark.first_rows)} more" * (remark.count > len(remark.first_rows))
        warn(f"Row {listed(remark.first_rows)}{more}: {message}")


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


@contextmanager
def progress(message: str) -> Iterator[Callable[[str], None]]:
    """Yields a function that shows the latest state: a spinner on a terminal, else a line now and then."""
    console = Console(stderr=True, markup=False)
    if console.is_terminal:
        with console.status(message) as status:
            yield status.update
        return
    shown = console.get_time()

    def update(state: str) -> None:
        nonlocal shown
        if console.get_time() > shown + 2:
            shown = console.get_time()
            tell(state)

    yield update


def _json_lines(rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    yield "["
    for position, row in enumerate(rows):
        yield ("," if position else "") + "\n  " + json.dumps(row, default=lambda moment: moment.isoformat())
    yield "\n]\n"


def _table_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    # one_line also takes out the control characters with which a buyer's text could steer the terminal.
    texts = ([one_line("" if cell is None else str(cell)) for cell in row] for row in rows)
    first = [[column.upper().replace("_", " ") for column in columns], *islice(texts, 1_000)]
    widths = [min(max(map(cell_len, column)), _WIDEST_COLUMN) for column in zip(*first, strict=True)]
    for row in chain(first, texts):
        yield "  ".join(text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)).rstrip()
        yield "\n"
