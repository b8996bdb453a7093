"""The matcher's interface, and the matcher by SKU."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from pm.matching.candidates import Candidate, Line
from pm.matching.index import PatternIndex
from pm.matching.patterns import read_patterns

OnError = Callable[[str, Exception], None]  # told what was being matched, and what went wrong


@dataclass(frozen=True, slots=True)
class Match:
    line: Line
    skus: list[str]  # every SKU that stands for this purchase: its own, its parts', its catalogue parent's


class Matcher(Protocol):
    def match(self, candidates: Sequence[Candidate], on_error: OnError) -> Mapping[int, list[Match]]:
        """The matched purchases by rule id. A line that cannot be matched is reported and passed over."""


@dataclass(frozen=True, slots=True)
class SkuCondition:
    patterns: Sequence[str]
    match_children: bool

    @classmethod
    def read(cls, skus: str, match_children: bool) -> "SkuCondition":
        return cls(read_patterns(skus).patterns, match_children)


class SkuMatcher:
    def __init__(self, conditions: Mapping[int, SkuCondition]) -> None:
        self._index = PatternIndex((rule, condition.patterns) for rule, condition in conditions.items())
        self._with_children = {rule for rule, condition in conditions.items() if condition.match_children}

    def match(self, candidates: Sequence[Candidate], on_error: OnError) -> Mapping[int, list[Match]]:
        matches = defaultdict(list)
        # Rules that have this purchase already, through the line or one above it.
        taken: dict[Candidate | None, set[int]] = {None: set()}
        for candidate in candidates:
            above = taken[candidate] = taken[candidate.parent]
            try:
                if rules := self._rules_for(candidate) - above:
                    taken[candidate] = above | rules
                    for rule in rules:
                        matches[rule].append(Match(candidate.line, self._skus(candidate, rule)))
            except Exception as error:
                on_error(f"line {candidate.line.id}", error)
        return matches

    def _rules_for(self, candidate: Candidate) -> set[int]:
        own = self._index.find(candidate.line.sku)
        with_children = (own | self._index.find(candidate.line.parent_sku)) & self._with_children
        return own | with_children if candidate.top_level else with_children

    def _skus(self, candidate: Candidate, rule: int) -> list[str]:
        skus = [candidate.line.sku]
        if rule in self._with_children:
            skus = [sku for member in candidate.family() for sku in (member.line.sku, member.line.parent_sku)]
        return list(dict.fromkeys(filter(None, skus)))
