"""Finds the patterns that match a SKU, in time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from pm.matching.patterns import fold

Key = TypeVar("Key", bound=Hashable)
_START, _MIDDLE, _END = range(3)


class PatternIndex(Generic[Key]):
    """A wildcard is filed under its longest literal piece, and tried only on SKUs that hold that piece."""

    def __init__(self, entries: Iterable[tuple[Key, Iterable[str]]]) -> None:
        self._exact: dict[str, list[Key]] = defaultdict(list)
        self._wildcards: dict[tuple[int, str], list[tuple[list[str], Key]]] = defaultdict(list)
        for key, patterns in entries:
            for pieces in (fold(pattern).split("*") for pattern in patterns):
                if len(pieces) == 1:
                    self._exact[pieces[0]].append(key)
                else:
                    self._wildcards[_anchor(pieces)].append((pieces, key))
        self._anchor_shapes = {(place, len(piece)) for place, piece in self._wildcards}

    def find(self, sku: str | None) -> set[Key]:
        folded = fold(sku)
        if not folded:
            return set()
        keys = set(self._exact.get(folded, ()))
        for anchor in self._anchors_in(folded):
            keys.update(key for pieces, key in self._wildcards.get(anchor, ()) if _fits(pieces, folded))
        return keys

    def _anchors_in(self, sku: str) -> Iterator[tuple[int, str]]:
        for place, length in self._anchor_shapes:
            if place == _MIDDLE:
                yield from {(place, sku[at : at + length]) for at in range(len(sku) - length + 1)}
            else:
                yield place, sku[:length] if place == _START else sku[-length:]


def _anchor(pieces: Sequence[str]) -> tuple[int, str]:
    choices = [(_START, pieces[0]), (_END, pieces[-1]), *((_MIDDLE, piece) for piece in pieces[1:-1])]
    return max(choices, key=lambda choice: len(choice[1]))


def _fits(pieces: Sequence[str], sku: str) -> bool:
    """Takes each piece at its first place, which is always right for `*` and never backtracks."""
    first, *middle, last = pieces
    position, end = len(first), len(sku) - len(last)
    if position > end or not sku.startswith(first) or not sku.endswith(last):
        return False
    for piece in middle:
        position = sku.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True
