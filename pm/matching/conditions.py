"""The kinds of condition. Each checks an order's facts, says why they fail, and describes itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

from pm.matching.candidates import Candidate
from pm.matching.facts import OrderFacts
from pm.matching.index import PatternIndex
from pm.matching.patterns import read_patterns

Lines = Sequence[Candidate]


@dataclass(frozen=True)
class Wording:
    """What a condition needs to write a sentence in the reader's language."""

    gettext: Callable[..., str]
    store_names: Mapping[int, str]


def listed(names: Iterable[str], most: int = 5) -> str:
    """Joins the first distinct names with commas. An ellipsis shows that there are more."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (", …" if len(distinct) > most else "")


class Condition(Protocol):
    code: ClassVar[str]  # the verdict that an explanation gives when it fails

    def select(self, order: OrderFacts, lines: Lines) -> Lines | None:
        """Returns those of the lines that pass, or None if the condition fails."""

    def why_not(self, order: OrderFacts, wording: Wording) -> str: ...

    def describe(self, wording: Wording) -> str:
        """Returns an empty text if it lets every order pass."""


@dataclass(frozen=True)
class StoreCondition:
    code: ClassVar[str] = "store"
    ids: Sequence[int] = ()  # empty means all

    def includes(self, store_id: int) -> bool:
        return not self.ids or store_id in self.ids

    def select(self, order: OrderFacts, lines: Lines) -> Lines | None:
        return lines if self.includes(order.store_id) else None

    def why_not(self, order: OrderFacts, wording: Wording) -> str:
        _, stores = wording.gettext, self._names(wording)
        if store := wording.store_names.get(order.store_id):
            return _("The order is from %(store)s, and the rule is for %(stores)s.", store=store, stores=stores)
        return _("The order's store was deleted, and the rule is for %(stores)s.", stores=stores)

    def describe(self, wording: Wording) -> str:
        return wording.gettext("Stores: %(stores)s.", stores=self._names(wording)) if self.ids else ""

    def _names(self, wording: Wording) -> str:
        return listed(wording.store_names[id] for id in self.ids if id in wording.store_names)


@dataclass(frozen=True)
class CustomerGroupCondition:
    code: ClassVar[str] = "customer_group"
    names: Sequence[str] = ()  # empty means all

    def select(self, order: OrderFacts, lines: Lines) -> Lines | None:
        group = order.customer_group
        is_named = group is not None and group.casefold() in map(str.casefold, self.names)
        return lines if is_named or not self.names else None

    def why_not(self, order: OrderFacts, wording: Wording) -> str:
        _, groups = wording.gettext, listed(self.names)
        if group := order.customer_group:
            return _("The customer group is %(group)s, and the rule is for %(groups)s.", group=group, groups=groups)
        return _("The order has no customer group, and the rule is for %(groups)s.", groups=groups)

    def describe(self, wording: Wording) -> str:
        return wording.gettext("Customer groups: %(groups)s.", groups=listed(self.names)) if self.names else ""


@dataclass(frozen=True)
class SkuCondition:
    code: ClassVar[str] = "sku"
    text: str  # the patterns, as they were typed
    match_children: bool = False

    @cached_property
    def parsed(self) -> tuple[list[str], PatternIndex[int]]:
        patterns = read_patterns(self.text).patterns
        return patterns, PatternIndex([(0, patterns)])

    @property
    def patterns(self) -> list[str]:
        return self.parsed[0]

    def fits(self, sku: str | None) -> bool:
        return bool(self.parsed[1].find(sku))

    def select(self, order: OrderFacts, lines: Lines) -> Lines | None:
        if self.match_children:
            return [each for each in lines if self.fits(each.line.sku) or self.fits(each.line.parent_sku)] or None
        return [each for each in lines if each.top_level and self.fits(each.line.sku)] or None

    def why_not(self, order: OrderFacts, wording: Wording) -> str:
        if skus := listed(line.sku for line in order.lines if line.sku):
            return wording.gettext("No pattern matches a SKU of this order: %(skus)s.", skus=skus)
        return wording.gettext("No line of this order has a SKU.")

    def describe(self, wording: Wording) -> str:
        if self.match_children:
            return wording.gettext("SKUs, also as parts or variants: %(skus)s.", skus=listed(self.patterns))
        return wording.gettext("SKUs: %(skus)s.", skus=listed(self.patterns))
