"""Reads the SKU patterns that a merchant types or pastes."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from pm.text import INVISIBLE, trim

MAX_PATTERNS = 50_000
MAX_SKU_LENGTH = 255
MAX_STARS = MAX_SKU_LENGTH + 1  # one before and after every character of the longest SKU

_PADDING = "[" + re.escape(INVISIBLE.replace("\t", "")) + "]*+"
_FIELD = re.compile(rf'{_PADDING}(?:"(?P<quoted>(?:[^"]|"")*+)"{_PADDING}|(?!")(?P<plain>[^,\t]*+))(?:[,\t]|$)')


@dataclass
class ParsedPatterns:
    patterns: list[str] = field(default_factory=list)  # as typed, each once
    spoiled_lines: list[int] = field(default_factory=list)  # left out, for an unclosed quote


def fold(text: str | None) -> str:
    """The form in which patterns and SKUs are compared."""
    return unicodedata.normalize("NFC", trim(text).casefold()) if text else ""


def read_patterns(text: str) -> ParsedPatterns:
    reading = ParsedPatterns()
    distinct: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        fields = _split(line)
        if fields is None:
            reading.spoiled_lines.append(number)
        for pattern in filter(None, map(trim, fields or ())):
            distinct.setdefault(fold(pattern), pattern)
    reading.patterns = list(distinct.values())
    return reading


def write_patterns(patterns: Iterable[str]) -> str:
    """The reverse of `read_patterns`."""
    return "\n".join(
        '"' + pattern.replace('"', '""') + '"' if re.search(r'^"|[,\t]', pattern) else pattern for pattern in patterns
    )


def _split(line: str) -> list[str] | None:
    fields, position = [], 0
    while position < len(line):
        found = _FIELD.match(line, position)
        if not found:
            return None
        fields.append(found["plain"] if found["quoted"] is None else found["quoted"].replace('""', '"'))
        position = found.end()
    return fields
