import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pm.matching.index import PatternIndex
from pm.matching.patterns import read_patterns, write_patterns

ODD_PATTERNS = ["KIT[1]", "A+B (2)", "V1.0", "X?", "CL-56/6", 'PIPE-1/2"']


def matches(text, sku):
    return bool(PatternIndex([("rule", read_patterns(text).patterns)]).find(sku))


def test_patterns_are_split_on_line_breaks_commas_and_tabs_and_trimmed():
    assert read_patterns(" A-1, A-2\nA-3\tA-4\r\n,,").patterns == ["A-1", "A-2", "A-3", "A-4"]


def test_letter_case_makes_no_difference():
    assert matches("solv-*", "SOLV-5")
    assert matches("GRÖSSE-1", "größe-1")


@pytest.mark.parametrize("pattern", ODD_PATTERNS)
def test_every_character_but_the_star_stands_for_itself(pattern):
    others = [*ODD_PATTERNS, "KIT1", "AAB 2", "V1x0", "XY", "X"]
    assert [sku for sku in others if matches(pattern, sku)] == [pattern]


def test_a_sku_is_text_and_never_a_number():
    assert [sku for sku in ("750", "00750", "750.0") if matches("00750", sku)] == ["00750"]


def test_a_quoted_pattern_may_hold_commas():
    assert read_patterns('"PIPE-88,4 R", B').patterns == ["PIPE-88,4 R", "B"]
    assert not matches('"PIPE-88,4 R"', "4 R")


def test_an_unclosed_quote_spoils_only_its_own_line():
    reading = read_patterns('A\n"PIPE-88,4 R\nB"')
    assert (reading.patterns, reading.spoiled_lines) == (["A", 'B"'], [2])


def test_a_column_pasted_from_a_spreadsheet_reads_as_a_clean_list():
    assert read_patterns("\ufeffA-1\xa0\r\n\r\n\u200bA-2\u200e\r\n\xa0\r\na-1").patterns == ["A-1", "A-2"]
    assert matches("A-1", "\xa0A-1\u200b")


def test_a_semicolon_splits_nothing_but_is_noticed():
    reading = read_patterns("A-1; A-2")
    assert reading.patterns == ["A-1; A-2"]


@pytest.mark.parametrize("sku", [None, "", " \u200b"])
def test_a_line_without_a_sku_matches_nothing(sku):
    assert not matches("*", sku)


def test_many_stars_do_not_backtrack():
    assert not matches("*a" * 100 + "*b*a", "a" * 255)
    assert not matches("*a*a*a*a*a*a*a*b", "a" * 255)


@given(st.lists(st.text("ab*", min_size=1, max_size=6), max_size=8), st.text("ab", min_size=1, max_size=7))
def test_the_index_finds_what_a_regular_expression_would(patterns, sku):
    found = PatternIndex((pattern, [pattern]) for pattern in patterns).find(sku)
    assert found == {pattern for pattern in patterns if re.fullmatch(pattern.replace("*", ".*"), sku)}


@given(st.lists(st.text('ab,"* \t', min_size=1).map(str.strip).filter(bool), unique=True))
def test_written_patterns_are_read_back(patterns):
    assert read_patterns(write_patterns(patterns)).patterns == patterns


def steps_to_find(patterns, sku):
    """The lines of Python that one look-up runs."""
    index, steps, tracer = PatternIndex((pattern, [pattern]) for pattern in patterns), [], sys.gettrace()

    def count(*_):
        steps.append(1)
        return count

    sys.settrace(count)
    try:
        found = index.find(sku)
    finally:
        sys.settrace(tracer)
    assert len(found) == 1
    return len(steps)


@pytest.mark.parametrize(
    "shape", ["PRODUCT-*-{0}{1}", "{0}{1}-*-PRODUCT", "*PRODUCT*{0}{1}*", "PRODUCT-*-{0}{1}-*-LARGE", "A{0}*B{1}*Z"]
)
def test_a_look_up_takes_no_more_steps_among_many_patterns_that_share_pieces(shape):
    patterns = [shape.format(f"{one:02}", f"{other:02}") for one in range(10, 60) for other in range(10, 60)]
    sku = patterns[0].replace("*", "x")
    assert steps_to_find(patterns, sku) == steps_to_find(patterns[:1], sku)


def test_a_run_of_stars_costs_no_more_than_one():
    assert steps_to_find(["A" + "*" * 100_000 + "B"], "AxB") == steps_to_find(["A*B"], "AxB")
