"""Keeps the author's markup apart from text, so that filters see characters and text is escaped exactly once.

A template handles three kinds of string. A plain `str` is text, such as a buyer's name. `Markup` is a literal that the
author wrote. `Mixed` has some of each. To work on them together, a filter *masks* them: each of `& < > " '` in text is
swapped for a stand-in character. Lengths and positions stay the same, and a stand-in can only ever become an entity.
"""

import re
from collections.abc import Iterable

from liquid.stringify import to_liquid_string
from markupsafe import Markup

_CHARACTERS = "&<>\"'"
_ENTITIES = ("&amp;", "&lt;", "&gt;", "&#34;", "&#39;")
_STAND_INS = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"  # Unicode reserves these for a program's internal use
_MASK = tuple(zip(_CHARACTERS, _STAND_INS, strict=True))
_UNMASK = tuple(zip(_STAND_INS, _CHARACTERS, strict=True))
_TO_HTML = tuple(zip(_STAND_INS, _ENTITIES, strict=True))
_FROM_HTML = tuple(zip(_ENTITIES, _STAND_INS, strict=True))
_SPECIAL = re.compile(f"[{_CHARACTERS}]")


class Mixed(str):
    """Compares and counts as its characters. Any string operation on it gives plain text, which is the safe side."""

    masked: str

    def __html__(self) -> str:
        return _swap(self.masked, _TO_HTML)


def characters(value: object) -> str:
    """Returns what the value prints as, without escaping."""
    return str(value) if isinstance(value, str) else to_liquid_string(value, autoescape=False)


def mask(value: object) -> str:
    if isinstance(value, Mixed):
        return value.masked
    text = characters(value)
    return _swap(text, _MASK) if has_special(text) and not isinstance(value, Markup) else text


def unmask(masked: str) -> str:
    text = masked if masked.isascii() else _swap(masked, _UNMASK)
    if not has_special(masked):
        return text
    mixed = Mixed(text)
    mixed.masked = masked
    return mixed


def from_html(html: str) -> str:
    """Turns rendered output back into a value, which prints as the same HTML."""
    return unmask(_swap(html, _FROM_HTML))


def has_special(text: str) -> bool:
    return _SPECIAL.search(text) is not None


def _swap(text: str, pairs: Iterable[tuple[str, str]]) -> str:
    for old, new in pairs:
        text = text.replace(old, new)
    return text
