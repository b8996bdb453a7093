"""Where a body may have a hole: only where no value could change its elements or its styles."""

import re
from collections.abc import Sequence
from itertools import count

from markupsafe import escape
from selectolax.lexbor import LexborHTMLParser

from pm.rendering.stencils import stand_in, unchanged_stand_ins

_ATTRIBUTES = {"a": ("href", "title"), "img": ("src", "alt", "title")}
_SELECTS_BY_THEM = re.compile(r"\[[^\[\]=]*(?:href|src|alt|title|[\\/])", re.IGNORECASE)
# What is inside these can be read differently each time that it is parsed.
_ODD_ELEMENT = re.compile(
    r"<(?:svg|math|no(?:script|embed|frames)|i?frame|textarea|select|template|xmp|plaintext)", re.IGNORECASE
)
_UNFINISHED = re.compile(r"(?:</?|&#?)[a-zA-Z0-9]*+\0")  # a tag or an entity, which a value could finish


def with_stand_ins(shape: Sequence[str | None]) -> str | None:
    """The HTML of an outline's shape, or None if it has a hole in another place."""
    numbers = count()
    html = "".join(escape(stand_in(next(numbers))) if piece is None else piece for piece in shape)
    authors = "".join("\0" if piece is None else piece for piece in shape)
    if _ODD_ELEMENT.search(authors) or _UNFINISHED.search(authors):
        return None
    tree = LexborHTMLParser(html)
    if any(_SELECTS_BY_THEM.search(style.text()) for style in tree.css("style")):
        return None
    tree.strip_tags(["style", "script", "title"])
    places = [
        node.attributes.get(name) for tag, names in _ATTRIBUTES.items() for node in tree.css(tag) for name in names
    ]
    found = unchanged_stand_ins("\n".join(filter(None, [tree.body.text() if tree.body else "", *places])))
    return html if len(found) == shape.count(None) else None
