"""Makes other people's text safe to store and to put on one line."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_BREAKS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL, and UTF-8 has no lone surrogates."""
    return text if text.isprintable() else _UNSTORABLE.sub("\ufffd", text)


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def search_key(text: str) -> str:
    """The form in which numbers, names and addresses are indexed and searched."""
    return text.strip().lower()[:255]


def translatable(message: str) -> str:
    """Marks a message for the catalogue where it is stored in English and translated when shown."""
    return message
