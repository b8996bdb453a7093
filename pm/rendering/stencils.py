"""A finished text with holes for values. It is cut from a text that was made with a stand-in for each value.

A stand-in holds every character that HTML may escape. So it shows, at each place, how a value is spelled there.
"""

import re
import secrets
from collections.abc import Iterable
from functools import lru_cache

from pm.content.quick.run import Unusual

_WORD = "x" + secrets.token_hex(8)  # nobody can write it, since nobody ever sees it
_SPECIAL = "&<>\"'\xa0"
_STAND_IN = re.compile(rf"{_WORD}(\d+) ((?:[^ ]+ ){{{len(_SPECIAL)}}}){_WORD}")
_HAS_SPECIAL = re.compile(f"[{_SPECIAL}]").search
_INVISIBLE = r"[\s\xad\u034f\u200b-\u200f\u2060]"  # a value of these alone could make a body count as empty
_KEPT = r"[^\0-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufeff\ufffe\uffff]"  # a parser drops or changes the others
# Values that each end in a NUL. None has white space at an edge, which a parser may drop or move.
_ORDINARY = re.compile(rf"(?:(?!\s|{_INVISIBLE}++\0){_KEPT}++(?<!\s)\0)*+")


def stand_in(number: int) -> str:
    return f"{_WORD}{number} {' '.join(_SPECIAL)} {_WORD}"


def unchanged_stand_ins(text: str) -> set[int]:
    return {int(each[1]) for each in _STAND_IN.finditer(text) if each[0] == stand_in(int(each[1]))}


def has_stand_in(text: str) -> bool:
    return _WORD in text


class Values(list[str]):
    """Values that pass through an HTML parser just as their stand-ins do. Any other raises Unusual."""

    def __init__(self, values: Iterable[str]) -> None:
        super().__init__(values)
        together = "\0".join([*self, ""])
        if together.count("\0") != len(self) or not _ORDINARY.fullmatch(together):
            raise Unusual
        self.special = {n for n, each in enumerate(self) if _HAS_SPECIAL(each)} if _HAS_SPECIAL(together) else set()


class Stencil:
    def __init__(self, text: str) -> None:
        parts = _STAND_IN.split(text)
        self._numbers = [int(number) for number in parts[1::3]]
        self._spellings = [_spelling(each) for each in parts[2::3]]
        self._pieces = [""] * (2 * len(self._numbers) + 1)
        self._pieces[::2] = parts[::3]

    def filled(self, values: Values) -> str:
        pieces = self._pieces.copy()
        if special := values.special:
            holes = zip(self._numbers, self._spellings, strict=True)
            pieces[1::2] = [values[n].translate(spelling) if n in special else values[n] for n, spelling in holes]
        else:
            pieces[1::2] = [values[n] for n in self._numbers]
        return "".join(pieces)


@lru_cache(maxsize=16)
def _spelling(written: str) -> dict[int, str]:
    return dict(zip(map(ord, _SPECIAL), written[:-1].split(" "), strict=True))
