import pytest

from pm.rules.models import Rule
from pm.rules.sku_warnings import sku_warnings
from tests.reports.builders import load
from tests.support.builders import line, make_source, order

pytestmark = pytest.mark.usefixtures("app")


def warned(skus, **values):
    return " ".join(sku_warnings(Rule(skus=skus, **values), magento_hint=True))


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("SOLV-5 SOLV-10", "is read as one pattern"),
        ("SOLV-5;SOLV-10", "is read as one pattern"),
        ("SOLV-?", "? stands only for itself"),
        ("SOLV%", "% stands only for itself"),
        ("SOLV-[0-9]", "[ stands only for itself"),
        ("M6*20", "also matches SKUs such as M6*120"),
    ],
)
def test_a_pattern_that_is_likely_a_mistake_gets_a_warning(pattern, words):
    assert words in warned(pattern)


@pytest.mark.one_database
def test_a_sku_that_was_sold_is_meant_as_written_but_its_star_is_still_a_wildcard():
    load(order("1", "OIL 100%", "A*B"))
    assert warned("oil 100%, SOLV-*") == ""
    assert "also matches" in warned("A*B")


def test_a_sku_that_needs_match_children_says_so():
    load(order(lines=[line("SHIRT-M", parent_sku="SHIRT"), line("KIT", "2"), line("LID", "3", parent_id="2")]))
    assert "nothing is sent for SHIRT, LID." in warned("SHIRT, LID, KIT")
    assert warned("SHIRT, LID", match_children=True) == warned("SHIRT*, KIT, NEW") == ""


@pytest.mark.one_database
def test_with_magento_an_unsold_sku_may_be_a_configurable_products():
    make_source(kind="magento")
    assert "switch on Match children" in warned("SHIRT")
