"""CSV whose cells open as text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

_BEFORE_A_FORMULA = re.compile(
    r"""
      ^ (?= \s* [=+@-] )
      # Where a semicolon or a tab separates, our quotes stand within a cell and do not count.
      # A new cell may then begin after either, or after a line break.
    | (?<! [^;\t\r\n] ) (?= (?: [^\S\t\r\n] | " )* [=+@-] )
    """,
    re.VERBOSE,
)


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    for row in chain([header], rows):
        line = io.StringIO()
        csv.writer(line).writerow(map(_as_text, row))
        yield line.getvalue()


def _as_text(cell: object) -> object:
    return _BEFORE_A_FORMULA.sub("'", cell) if isinstance(cell, str) else cell
