import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pm.spreadsheets.csv_output import csv_lines


def opened(row, separator=","):
    text = "".join(csv_lines(["heading"], [row]))
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))[1:]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@given(st.lists(st.text('a=+-@;,"\t\r\n \xa0', max_size=8), min_size=1, max_size=3))
@example(["1", "a;=1+1;@example.com", "a\t=1+1", "a\r\n=1+1", 'a; "=1+1'])
def test_no_cell_opens_as_a_formula_whatever_separates(separator, row):
    cells = [cell for line in opened(row, separator) for cell in line]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_other_text_and_numbers_stay_as_they_are():
    row = ["ann+shop@example.com", "550 No; try later", "SOLV-5, A - B", "two\nlines"]
    assert opened([*row, -1]) == [[*row, "-1"]]
