"""The kinds of condition. Each checks an order's facts, says why they fail, and describes itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Protocol

from pm.matching.candidates import Candidate
from pm.matching.facts import OrderFacts
from pm.matching.fields import Field, Subject
from pm.matching.index import PatternIndex
from pm.matching.patterns import read_patterns
from pm.matching.tree import Clause, Group, Rows, read_tree
from pm.matching.wording import Wording, listed

Lines = Sequence[Candidate]


class Condition(Protocol):
    code: ClassVar[str]  # the verdict that an explanation gives when it fails

    def select(self, order: OrderFacts, lines: Lines) -> Lines | None:
        """Returns those of the lines that pass, or None if the condition fails."""

    def why_not(self, order: OrderFacts, lines: Lines, wording: Wording) -> str:
        """`lines` are those that the other conditions have left."""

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

    def why_not(self, order: OrderFacts, lines: Lines, wording: Wording) -> str:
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

    def why_not(self, order: OrderFacts, lines: Lines, wording: Wording) -> str:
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
    left_out: bool = False  # the rule's `when` names its items, so every line passes, even one without a SKU

    @cached_property
    def parsed(self) -> tuple[list[str], PatternIndex[int]]:
        patterns = read_patterns(self.text).patterns
        return patterns, PatternIndex([(0, patterns)])

    @property
    def patterns(self) -> list[str]:
        return self.parsed[0]

    def fits(self, sku: str | None) -> bool:
        return self.left_out or bool(self.parsed[1].find(sku))

    def select(self, order: OrderFacts, lines: Lines) -> Lines | None:
        if self.left_out:
            return [each for each in lines if each.top_level or self.match_children]
        if self.match_children:
            return [each for each in lines if self.fits(each.line.sku) or self.fits(each.line.parent_sku)] or None
        return [each for each in lines if each.top_level and self.fits(each.line.sku)] or None

    def why_not(self, order: OrderFacts, lines: Lines, wording: Wording) -> str:
        if skus := listed(line.sku for line in order.lines if line.sku):
            return wording.gettext("No pattern matches a SKU of this order: %(skus)s.", skus=skus)
        return wording.gettext("No line of this order has a SKU.")

    def describe(self, wording: Wording) -> str:
        if self.left_out:
            return wording.gettext("Parts and variants count too.") if self.match_children else ""
        if self.match_children:
            return wording.gettext("SKUs, also as parts or variants: %(skus)s.", skus=listed(self.patterns))
        return wording.gettext("SKUs: %(skus)s.", skus=listed(self.patterns))


@dataclass(frozen=True)
class WhenCondition:
    """A rule's `when`. All that it asks of an item must hold for one and the same line."""

    code: ClassVar[str] = "condition"
    rows: Rows = field(default_factory=list)
    match_children: bool = False

    @cached_property
    def tree(self) -> Group:
        return read_tree(self.rows)

    @cached_property
    def item_anchors(self) -> list[Clause]:
        """Clauses on the item, of which each passing line meets one. Those on the product are preferred."""
        return self.tree.anchors(lambda each: 1 + each.field.is_attribute if each.field.of_item else None) or []

    @property
    def fields(self) -> list[Field]:
        return [clause.field for clause in self.tree.clauses()]

    @property
    def names_items(self) -> bool:
        """Whether it can stand without SKUs."""
        return bool(self.item_anchors)

    def is_about(self, order: OrderFacts, lines: Lines) -> bool:
        """Whether one of the lines is an item that it names, whatever else it asks."""
        return any(anchor.holds(self._subject(order, each)) for each in lines for anchor in self.item_anchors)

    def select(self, order: OrderFacts, lines: Lines) -> Lines | None:
        if not self.rows:
            return lines
        return [each for each in lines if self.tree.holds(self._subject(order, each))] or None

    def why_not(self, order: OrderFacts, lines: Lines, wording: Wording) -> str:
        """Speaks of the line that comes closest."""
        _ = wording.gettext
        if not lines:
            return _("The order has no line.")
        named = [each for each in lines if self.is_about(order, [each])]
        subjects = (self._subject(order, each) for each in named or lines)
        subject = min(subjects, key=lambda each: len(self.tree.failures(each)))
        return " ".join(
            _("A condition is not met: %(condition)s.", condition=clause.describe(_))
            + f" {_what_it_has(subject, clause, wording)}"
            for clause in self.tree.failures(subject)[:5]
        )

    def describe(self, wording: Wording) -> str:
        _ = wording.gettext
        return _("Conditions: %(conditions)s.", conditions=self.tree.describe(_)) if self.rows else ""

    def _subject(self, order: OrderFacts, candidate: Candidate) -> Subject:
        return Subject(order, candidate.line, self.match_children)


def _what_it_has(subject: Subject, clause: Clause, wording: Wording) -> str:
    _, line, values = wording.gettext, subject.line, listed(clause.field.values(subject))
    if not clause.field.of_item:
        return _("The order has %(values)s.", values=values) if values else _("For this order, that is unknown.")
    place = {"line": [each.id for each in subject.order.lines].index(line.id) + 1, "sku": line.sku or line.name}
    if values:
        return _("Line %(line)s, %(sku)s, has %(values)s.", values=values, **place)
    return _("For line %(line)s, %(sku)s, that is unknown.", **place)
