"""Finds the conditions that a line may meet, in time that does not grow with their number."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from pm.matching.comparisons import NaturalKey, Patterns, Range, keys_of, natural_key
from pm.matching.fields import Subject
from pm.matching.index import PatternIndex
from pm.matching.tree import Clause, Group


class AnchorIndex:
    """Files each tree under its anchors: clauses of which one must hold. It takes those that the fewest share."""

    def __init__(self, trees: Sequence[Group]) -> None:
        shared = Counter(key for tree in trees for clause in tree.clauses() for key in _keys(clause))

        def cost(clause: Clause) -> float:
            # An order's facts have few values, so each of them is common, even if one rule alone names it.
            weight = 1 if clause.field.of_item else 10
            return weight * max((math.inf if key[1] == "*" else shared[key] for key in _keys(clause)), default=0)

        filed: dict[str, list[tuple[int, Clause]]] = defaultdict(list)
        for position, tree in enumerate(trees):
            for clause in tree.anchors(cost) or ():
                filed[clause.field.name].append((position, clause))
        self._fields = list(map(_FieldIndex, filed.values()))

    def find(self, subject: Subject) -> set[int]:
        """The positions of the trees that are worth checking. A tree without anchors is never among them."""
        return {position for index in self._fields for position in index.find(subject)}


class _FieldIndex:
    def __init__(self, filed: Sequence[tuple[int, Clause]]) -> None:
        self._field = filed[0][1].field
        comparisons = [(position, clause.comparison) for position, clause in filed]
        self._patterns = PatternIndex((at, each.keys) for at, each in comparisons if isinstance(each, Patterns))
        self._ranges = sorted((*each.ends, at) for at, each in comparisons if isinstance(each, Range))
        self._reach = list(accumulate((last for _first, last, _at in self._ranges), max))

    def find(self, subject: Subject) -> Iterator[int]:
        values = self._field.values(subject)
        for key in keys_of(values, self._field.has_paths):
            yield from self._patterns.find(key)
        for value in values if self._ranges else ():
            yield from self._spanning(natural_key(value))

    def _spanning(self, key: NaturalKey) -> Iterator[int]:
        """Walks back from the last range that starts in time, until no earlier one reaches far enough."""
        at = bisect_right(self._ranges, key, key=lambda each: each[0]) - 1
        while at >= 0 and self._reach[at] >= key:
            if self._ranges[at][1] >= key:
                yield self._ranges[at][2]
            at -= 1


def _keys(clause: Clause) -> Iterable[tuple[str, object]]:
    comparison = clause.comparison
    return (
        (clause.field.name, each) for each in (comparison.keys if isinstance(comparison, Patterns) else [comparison])
    )
