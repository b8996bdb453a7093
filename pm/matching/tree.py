"""A `when` as typed values: clauses about one field each, in groups of which all or any must hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pm.matching.comparisons import Bounds, Comparison, Patterns, Range
from pm.matching.fields import ITEM_ATTRIBUTE, Field, Subject, field_named

Rows = Sequence[Mapping[str, Any]]  # a `when` as it is stored, which is the shape of the set-up file


@dataclass(frozen=True)
class Clause:
    field: Field
    comparison: Comparison
    or_unknown: bool = False

    @property
    def excludes(self) -> bool:
        return isinstance(self.comparison, Patterns) and self.comparison.negated

    @property
    def names_values(self) -> bool:
        """It holds only for the values that it lists or spans, so an index of those can find it."""
        return not (self.or_unknown or self.excludes or isinstance(self.comparison, Bounds))

    def holds(self, subject: Subject) -> bool:
        values = self.field.values(subject)
        return self.comparison.holds(values) if values else self.or_unknown or self.excludes

    def clauses(self) -> Iterator["Clause"]:
        yield self

    def failures(self, subject: Subject) -> list["Clause"]:
        return [] if self.holds(subject) else [self]

    def anchors(self, cost: "Cost") -> list["Clause"] | None:
        return [self] if self.names_values and cost(self) is not None else None

    def describe(self, _: Callable[..., str]) -> str:
        words = self.comparison.describe(self.field.label(_), _)
        return _("%(condition)s (or unknown)", condition=words) if self.or_unknown else words


Cost = Callable[[Clause], float | None]  # None for a clause that is of no use as an anchor


@dataclass(frozen=True)
class Group:
    members: Sequence["Clause | Group"]
    needs_all: bool = True

    def holds(self, subject: Subject) -> bool:
        return (all if self.needs_all else any)(member.holds(subject) for member in self.members)

    def clauses(self) -> Iterator[Clause]:
        return (clause for member in self.members for clause in member.clauses())

    def failures(self, subject: Subject) -> list[Clause]:
        """The clauses that are to blame if the group does not hold."""
        return [] if self.holds(subject) else [each for member in self.members for each in member.failures(subject)]

    def anchors(self, cost: Cost) -> list[Clause] | None:
        """The cheapest clauses of which one holds whenever the group does. None if a way through it has none."""
        found = [anchors for member in self.members if (anchors := member.anchors(cost))]
        if self.needs_all:
            return min(found, key=lambda anchors: sum(cost(each) or 0 for each in anchors), default=None)
        return [each for anchors in found for each in anchors] if len(found) == len(self.members) else None

    def describe(self, _: Callable[..., str]) -> str:
        parts = (
            f"({each.describe(_)})" if isinstance(each, Group) and len(self.members) > 1 else each.describe(_)
            for each in self.members
        )
        return f" {_('and') if self.needs_all else _('or')} ".join(parts)


def read_tree(rows: Rows, needs_all: bool = True) -> Group:
    """Reads rows that `stores.when.check_when` has passed."""
    return Group([_read_row(row) for row in rows], needs_all)


def with_unknown_attributes(rows: Rows, passing: bool) -> Rows:
    """Sets `or_unknown` wherever the rows ask for certain values of an item's attribute, such as its lot."""

    def changed(row: Mapping[str, Any]) -> Mapping[str, Any]:
        if "field" not in row:
            return {key: list(map(changed, members)) for key, members in row.items()}
        asks = row["field"].startswith(ITEM_ATTRIBUTE) and "not_in" not in row
        return {**row, "or_unknown": passing} if asks else row

    return list(map(changed, rows))


def _read_row(row: Mapping[str, Any]) -> Clause | Group:
    if "field" not in row:
        return read_tree(row.get("all") or row["any"], needs_all="all" in row)
    field = field_named(row["field"])
    assert field
    comparison: Comparison
    if "between" in row:
        comparison = Range(*row["between"])
    elif patterns := row.get("in") or row.get("not_in"):
        comparison = Patterns(patterns, negated="not_in" in row, of_paths=field.has_paths)
    else:
        comparison = Bounds(*(Decimal(row[key]) if key in row else None for key in ("at_least", "at_most")))
    return Clause(field, comparison, row.get("or_unknown", False))
