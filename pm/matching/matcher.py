"""`Conditions.check` is the one function that decides whether a rule covers an order, and with which lines."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self, get_type_hints

from pm.matching.candidates import Candidate, Line
from pm.matching.comparisons import Patterns
from pm.matching.conditions import Condition, CustomerGroupCondition, Lines, SkuCondition, StoreCondition, WhenCondition
from pm.matching.facts import OrderFacts
from pm.matching.fields import FIELDS
from pm.matching.tree import Clause, Group, Rows
from pm.matching.wording import Wording
from pm.text import trim


class Match(NamedTuple):
    line: Line
    skus: list[str]  # every SKU that stands for this purchase: its own, its parts', its catalogue parent's


class CheckResult(NamedTuple):
    matches: list[Match]  # empty unless the rule covers the order
    failed: list[Condition]
    lines: Lines  # those that pass all but the failed conditions


@dataclass(frozen=True)
class Conditions:
    """All of a rule's conditions. They are checked, and their failures explained, in the order of these fields."""

    stores: StoreCondition
    customer_groups: CustomerGroupCondition
    skus: SkuCondition
    when: WhenCondition = field(default_factory=WhenCondition)  # an older mailing has stored none

    @classmethod
    def on_items(cls, skus: str, when: Rows = (), match_children: bool = False) -> Self:
        """For every store and customer group. With neither SKUs nor a `when` that names items, it matches nothing."""
        asked = WhenCondition(list(when), match_children)
        patterns = SkuCondition(skus, match_children, left_out=not trim(skus) and asked.names_items)
        return cls(StoreCondition(), CustomerGroupCondition(), patterns, asked)

    @property
    def tree(self) -> Group:
        """The SKUs and `when` as one tree, for an index. Every matching line passes it."""
        skus = [] if self.skus.left_out else [Clause(FIELDS["item.sku"], Patterns(self.skus.patterns))]
        return Group([*skus, *self.when.tree.members])

    def __iter__(self) -> Iterator[Condition]:
        return iter(vars(self).values())

    def check(self, order: OrderFacts, among: Lines | None = None) -> CheckResult:
        """A caller with an index passes `among`: those of the order's candidates that may match."""
        lines, failed = order.candidates if among is None else among, []
        for condition in self:
            if (passing := condition.select(order, lines)) is None:
                failed.append(condition)
            else:
                lines = passing
        return CheckResult([] if failed else list(self._purchases(lines)), failed, lines)

    def unscoped(self) -> Self:
        """For every store and customer group, to ask only which of an order's lines the rule is about."""
        return replace(self, stores=StoreCondition(), customer_groups=CustomerGroupCondition())

    def describe(self, wording: Wording) -> str:
        return " ".join(filter(None, (condition.describe(wording) for condition in self)))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        kinds = get_type_hints(cls)
        return cls(**{name: kinds[name](**values) for name, values in stored.items()})

    def _purchases(self, lines: Lines) -> Iterator[Match]:
        """A line and its parts are one purchase, also when several of them match."""
        taken: set[Candidate] = set()
        for each in lines:
            if each not in taken:
                taken.update(each.family())
                yield Match(each.line, each.family_skus() if self.skus.match_children else [each.line.sku or ""])
