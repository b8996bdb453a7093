"""Suggests a stored SKU for a pattern that matched nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import chain

from pm.matching.patterns import MAX_SKU_LENGTH, fold

_SHORTLIST = 20
_LEAST_LIKENESS = 0.5


def nearest_keys(patterns: Sequence[str], keys: Iterable[str]) -> dict[str, str]:
    """Returns the nearest key by pattern. Only keys that share the most pairs of letters are compared in full."""
    holders = defaultdict(list)
    for key in sorted(keys, key=len):
        for pair in _pairs(key):
            holders[pair].append(key)
    nearest = {}
    for pattern in patterns:
        text = fold(pattern)[:MAX_SKU_LENGTH]
        shared = Counter(chain.from_iterable(holders.get(pair, ()) for pair in _pairs(text)))
        likeness = {key: _likeness(text, key) for key, _count in shared.most_common(_SHORTLIST)}
        if likeness and likeness[best := max(likeness, key=likeness.__getitem__)][0] >= _LEAST_LIKENESS:
            nearest[pattern] = best
    return nearest


def _pairs(text: str) -> dict[str, None]:
    padded = f"\n{text}\n"
    return dict.fromkeys(padded[at : at + 2] for at in range(len(padded) - 1))


def _likeness(pattern: str, key: str) -> tuple[float, int]:
    """Scores by the share of letters in the same order. On a tie, fewer extra letters win, as after a swap."""
    letters = pattern.replace("*", "")
    shared = sum(block.size for block in SequenceMatcher(None, letters, key, autojunk=False).get_matching_blocks())
    # What a star stands for does not count against the SKU.
    length = len(letters) if "*" in pattern else (len(letters) + len(key)) / 2
    return shared / (length or 1), -(Counter(key) - Counter(letters)).total()
