"""Filters on strings. They see the characters, and keep markup as markup and text as text: see `pm.content.markup`."""

import html
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote_plus, unquote_plus

from liquid.builtin.filters.string import slice_
from liquid.filter import int_arg

from pm.content.limits import MAX_RANGE, check_count, check_length
from pm.content.markup import characters, has_special, mask, unmask

_NEWLINE = re.compile(r"\r?\n")
_CUT_TAG = re.compile(r"<(?:[a-zA-Z/!][^<>]*)?\Z")  # left open, it would take in the text that follows
_HTML = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|<[a-z/!?][^<>]*>", re.DOTALL | re.IGNORECASE)


def _on_masked(change: Callable[[str], str]) -> Callable[[object], str]:
    """For a change that adds no markup, so that plain text needs no mask."""
    return lambda value: change(value) if type(value) is str else unmask(change(mask(value)))


def _truncate(value: object, length: object = 50, end: object = "...") -> str:
    text, ending, most = mask(value), mask(end), int_arg(length)
    return unmask(text if len(text) <= most else _CUT_TAG.sub("", text[: max(most - len(ending), 0)]) + ending)


def _truncatewords(value: object, count: object = 15, end: object = "...") -> str:
    text, most = mask(value), max(int_arg(count), 1)
    words = text.split()
    return unmask(text if len(words) <= most else _CUT_TAG.sub("", " ".join(words[:most])) + mask(end))


def _slice(value: object, start: object, length: object = 1) -> Any:
    if isinstance(value, list | tuple | range):
        return slice_(value, start, length)
    return unmask(slice_(mask(value), start, length))


def _pieces(value: object, separator: str, most: int, split: Callable[..., list[str]] = str.split) -> list[str]:
    """Finds the separator among the characters, and returns the masked pieces around it."""
    masked = mask(value)
    if not has_special(separator):
        return split(masked, separator, most)
    pieces, start = [], 0
    for piece in split(characters(value), separator, most):
        pieces.append(masked[start : start + len(piece)])
        start += len(piece) + len(separator)
    return pieces


def _split(value: object, separator: object) -> list[str]:
    match characters(separator):
        case "":
            pieces = list(mask(value)[: MAX_RANGE + 1])
        case " ":
            pieces = mask(value).split(maxsplit=MAX_RANGE)
        case between:
            pieces = _pieces(value, between, MAX_RANGE)
    check_count(len(pieces))
    while pieces and not pieces[-1]:
        pieces.pop()
    return [unmask(piece) for piece in pieces]


def _replace(most: int, split: Callable[..., list[str]], value: object, old: object, new: object = "") -> str:
    sought, replacement = characters(old), mask(new)
    if sought:
        pieces = _pieces(value, sought, most, split)
    elif most == 1:
        pieces = ["", mask(value)] if split is str.split else [mask(value), ""]
    else:
        pieces = ["", *mask(value), ""]
    check_length((len(pieces) - 1) * len(replacement))
    return unmask(replacement.join(pieces))


def _strip_html(value: object) -> str:
    masked, kept, start = mask(value), [], 0
    for tag in _HTML.finditer(characters(value)):
        kept.append(masked[start : tag.start()])
        start = tag.end()
    return unmask("".join(kept) + masked[start:])


FILTERS: dict[str, Callable[..., object]] = {
    "append": lambda value, end: unmask(mask(value) + mask(end)),
    "capitalize": _on_masked(str.capitalize),
    "downcase": _on_masked(str.lower),
    # These two only turn their input into text: a body escapes that when it prints it, and a subject is no HTML.
    "escape": characters,
    "escape_once": lambda value: html.unescape(characters(value)),
    "lstrip": _on_masked(str.lstrip),
    "newline_to_br": lambda value: unmask(_NEWLINE.sub("<br />\n", mask(value))),
    "prepend": lambda value, start: unmask(mask(start) + mask(value)),
    "remove": lambda value, old: _replace(-1, str.split, value, old),
    "remove_first": lambda value, old: _replace(1, str.split, value, old),
    "remove_last": lambda value, old: _replace(1, str.rsplit, value, old),
    "replace": partial(_replace, -1, str.split),
    "replace_first": partial(_replace, 1, str.split),
    "replace_last": partial(_replace, 1, str.rsplit),
    "rstrip": _on_masked(str.rstrip),
    "slice": _slice,
    "split": _split,
    "squish": _on_masked(lambda text: " ".join(text.split())),
    "strip": _on_masked(str.strip),
    "strip_html": _strip_html,
    "strip_newlines": _on_masked(partial(_NEWLINE.sub, "")),
    "truncate": _truncate,
    "truncatewords": _truncatewords,
    "upcase": _on_masked(str.upper),
    "url_decode": lambda value: unquote_plus(characters(value)),
    "url_encode": lambda value: quote_plus(characters(value)),
}
