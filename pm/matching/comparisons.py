"""What a condition can ask of a fact's values: patterns, bounds on a number, or a range of texts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import accumulate

from pm.matching.index import PatternIndex
from pm.matching.patterns import fold
from pm.matching.wording import listed
from pm.text import trim

NaturalKey = tuple[tuple[str, int, str], ...]
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
_RUNS = re.compile(r"([0-9]+)|([^0-9]+)")


def as_number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text := trim(text)) else None


def natural_key(text: str) -> NaturalKey:
    """Sorts A-9 before A-10. Numbers compare by their length and then their digits, so any length will do."""
    return tuple(
        (other, 0, "") if other else ("0", len(number := digits.lstrip("0")), number)
        for digits, other in _RUNS.findall(fold(text))
    )


def levels_of(path: str) -> list[str]:
    return [name for level in path.split(">") if (name := trim(level))]


def paths_to(path: str) -> list[str]:
    """A product in `Tools > Sanders` is in `Tools` too."""
    return list(accumulate(levels_of(path), "{} > {}".format))


@lru_cache(maxsize=10_000)
def _names_and_paths(path: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*levels_of(path), *paths_to(path)]))


@dataclass(frozen=True)
class Patterns:
    patterns: Sequence[str]
    negated: bool = False
    of_paths: bool = False  # a pattern is the name of any level, or a path from the top such as `Tools > Sanders`

    @cached_property
    def keys(self) -> Sequence[str]:
        return [" > ".join(levels_of(each)) for each in self.patterns] if self.of_paths else self.patterns

    @cached_property
    def _index(self) -> PatternIndex[int]:
        return PatternIndex((self._depth(key), [key]) for key in self.keys)

    def holds(self, values: Sequence[str]) -> bool:
        found = any(self._depth(key) in self._index.find(key) for key in keys_of(values, self.of_paths))
        return found != self.negated

    def describe(self, fact: str, _: Callable[..., str]) -> str:
        words = {"fact": fact, "values": listed(self.patterns)}
        if len(self.patterns) == 1:
            return _("%(fact)s is not %(values)s", **words) if self.negated else _("%(fact)s is %(values)s", **words)
        if self.negated:
            return _("%(fact)s is none of %(values)s", **words)
        return _("%(fact)s is one of %(values)s", **words)

    def _depth(self, key: str) -> int:
        """Keeps a * from reaching across the levels of a path."""
        return key.count(">") if self.of_paths else 0


def keys_of(values: Sequence[str], are_paths: bool) -> Sequence[str]:
    """The texts that patterns are tried on."""
    return [key for path in values for key in _names_and_paths(path)] if are_paths else values


@dataclass(frozen=True)
class Bounds:
    least: Decimal | None
    most: Decimal | None

    def holds(self, values: Sequence[str]) -> bool:
        return any(
            (self.least is None or self.least <= number) and (self.most is None or number <= self.most)
            for number in map(as_number, values)
            if number is not None
        )

    def describe(self, fact: str, _: Callable[..., str]) -> str:
        if self.most is None:
            return _("%(fact)s is at least %(number)s", fact=fact, number=self.least)
        if self.least is None:
            return _("%(fact)s is at most %(number)s", fact=fact, number=self.most)
        return _("%(fact)s is from %(first)s to %(last)s", fact=fact, first=self.least, last=self.most)


@dataclass(frozen=True)
class Range:
    first: str
    last: str

    @cached_property
    def ends(self) -> tuple[NaturalKey, NaturalKey]:
        return natural_key(self.first), natural_key(self.last)

    def holds(self, values: Sequence[str]) -> bool:
        return any(self.ends[0] <= natural_key(value) <= self.ends[1] for value in values)

    def describe(self, fact: str, _: Callable[..., str]) -> str:
        return _("%(fact)s is from %(first)s to %(last)s", fact=fact, first=self.first, last=self.last)


Comparison = Patterns | Bounds | Range
