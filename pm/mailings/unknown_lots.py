"""A recall is for a lot or a range of serial numbers, which many orders do not tell. Their buyers count apart."""

from dataclasses import replace

from pm.matching.matcher import Conditions
from pm.matching.tree import with_unknown_attributes


class Lots:
    """A rule's conditions, in the two ways to read a missing lot. Any attribute of an item counts as a lot."""

    def __init__(self, conditions: Conditions) -> None:
        self.known, widened = (_with_unknown(conditions, passing) for passing in (False, True))
        self.are_asked = self.known.when != widened.when
        # If the lot alone names the product, every line without a lot would match.
        self.can_include = self.are_asked and (not conditions.skus.left_out or widened.when.names_items)
        self.possible = widened if self.can_include else conditions


def _with_unknown(conditions: Conditions, passing: bool) -> Conditions:
    rows = with_unknown_attributes(conditions.when.rows, passing)
    return replace(conditions, when=replace(conditions.when, rows=rows))
