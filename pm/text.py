"""Makes other people's text safe to store and to put on one line."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_BREAKS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# White space of every kind, and the zero-width and direction marks that come along with pasted text.
INVISIBLE = "".join(
    char for char in map(chr, [*range(0x3001), 0xFEFF]) if unicodedata.category(char) in ("Zs", "Zl", "Zp", "Cc", "Cf")
)


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL, and UTF-8 has no lone surrogates."""
    return text if text.isprintable() else _UNSTORABLE.sub("\ufffd", text)


def trim(text: str) -> str:
    return text.strip(INVISIBLE)


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def short_line(text: str) -> str:
    """A name from outside, such as a file's, as it is stored."""
    return one_line(storable(text))[:255]


def shortened(text: str, length: int) -> str:
    """An ellipsis shows that the end is missing."""
    return text if len(text) <= length else text[: length - 1] + "…"


def search_key(text: str) -> str:
    """The form in which order numbers and names are indexed and searched."""
    return text.strip().lower()[:255]


def code_from(name: str, taken: Iterable[str], fallback: str) -> str:
    """Such as `safety-sheet`, or `safety-sheet-2` if that is taken. The fallback is for a name in another script."""
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall("[a-z0-9_]+", letters))[:56].strip("-_") or fallback
    taken = {code.lower() for code in taken}  # codes must differ by more than case
    return next(code for code in chain([stem], (f"{stem}-{number}" for number in count(2))) if code not in taken)


def translatable(message: str) -> str:
    """Marks a message for the catalogue. It is translated later, when it is shown."""
    return message
