"""Filters on lists, whose members may be prices or may lack a value."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from liquid import Undefined
from liquid.filter import sequence_filter

from pm.content.filters.numbers import Number, number, result
from pm.content.limits import check_length
from pm.content.markup import characters, has_special, mask, unmask
from pm.matching.index import PatternIndex
from pm.matching.patterns import read_patterns

_NIL = Undefined("nil")  # in a list, None would print as "None"


def is_nil(value: object) -> bool:
    return value is None or isinstance(value, Undefined)


def _property(member: Any, key: object) -> Any:
    if key:
        member = member.get(key) if isinstance(member, dict) else None
    return _NIL if member is None else member


@sequence_filter
def _join(members: Iterable[Any], separator: object = " ") -> str:
    parts, between = list(members), mask(separator)
    is_text = between.isascii() and not has_special(between) and set(map(type, parts)) <= {str}
    if not is_text:  # the usual case needs no mask
        parts = [mask(part) for part in parts]
    check_length(sum(map(len, parts)) + len(parts) * len(between))
    return between.join(parts) if is_text else unmask(between.join(parts))


@sequence_filter
def _map(members: Iterable[object], key: object) -> list[object]:
    name = characters(key)
    return [_property(member, name) for member in members]


@sequence_filter
def _compact(members: Iterable[object], key: object = None) -> list[object]:
    return [member for member in members if not is_nil(_property(member, key))]


@sequence_filter
def _sum(members: Iterable[object], key: object = None) -> Number:
    return result(sum(number(_property(member, key)) for member in members))


@sequence_filter
def _with_sku(members: Iterable[Any], patterns: object) -> list[object]:
    """An item also fits by its parts' and its parent's SKUs, where its rule counts those."""
    index = _index_of(characters(patterns))
    items = (member for member in members if isinstance(member, dict))
    return [item for item in items if any(map(index.find, [item.get("sku"), *item.get("skus", ())]))]


@lru_cache(maxsize=256)
def _index_of(patterns: str) -> PatternIndex[bool]:
    return PatternIndex([(True, read_patterns(patterns).patterns)])


def _sorter(fold: Callable[[str], str]) -> Callable[..., object]:
    def rank(value: object) -> tuple[int, object]:
        """Numbers come first, then text, then what has no value."""
        if isinstance(value, int | float | Decimal):
            return 0, value
        return (2, "") if is_nil(value) else (1, fold(characters(value)))

    return sequence_filter(lambda members, key=None: sorted(members, key=lambda each: rank(_property(each, key))))


FILTERS: dict[str, Callable[..., object]] = {
    "compact": _compact,
    "join": _join,
    "map": _map,
    "sort": _sorter(str),
    "sort_natural": _sorter(str.casefold),
    "sum": _sum,
    "with_sku": _with_sku,
}
