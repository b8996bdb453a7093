"""Finds the patterns that match a SKU, in time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from pm.matching.patterns import fold

Key = TypeVar("Key", bound=Hashable)
_START, _MIDDLE, _END = range(3)
_ROOT = 0


class PatternIndex(Generic[Key]):
    """Wildcards form a tree of the pieces between their stars, so a piece that many share is looked for once."""

    def __init__(self, entries: Iterable[tuple[Key, Iterable[str]]]) -> None:
        self._exact: dict[str, list[Key]] = defaultdict(list)
        self._children: dict[tuple[int, int, str], int] = {}  # by a node, and the place and text of the next piece
        self._shapes: dict[int, set[tuple[int, int]]] = defaultdict(set)  # the places and lengths of those pieces
        self._keys: dict[int, list[Key]] = defaultdict(list)  # by the node at which a pattern ends
        for key, patterns in entries:
            for pattern in map(fold, patterns):
                (self._keys[self._add(pattern)] if "*" in pattern else self._exact[pattern]).append(key)

    def find(self, sku: str | None) -> set[Key]:
        folded = fold(sku)
        if not folded:
            return set()
        keys = set(self._exact.get(folded, ()))
        reached = [(_ROOT, folded)]
        while reached:
            node, rest = reached.pop()
            keys.update(self._keys.get(node, ()))
            for place, length in self._shapes.get(node, ()):
                for piece in _pieces_of(rest, place, length):
                    if child := self._children.get((node, place, piece)):
                        # With `*` alone, a piece's first occurrence is always enough, so there is no backtracking.
                        reached.append((child, rest[rest.find(piece) + length :]))
        return keys

    def _add(self, pattern: str) -> int:
        first, *middle, last = pattern.split("*")
        node = _ROOT
        for place, piece in [(_START, first), *((_MIDDLE, each) for each in middle if each), (_END, last)]:
            if piece:
                self._shapes[node].add((place, len(piece)))
                node = self._children.setdefault((node, place, piece), len(self._children) + 1)
        return node


def _pieces_of(text: str, place: int, length: int) -> Iterable[str]:
    if length > len(text):
        return ()
    if place == _MIDDLE:
        return {text[at : at + length] for at in range(len(text) - length + 1)}
    return (text[:length] if place == _START else text[-length:],)
