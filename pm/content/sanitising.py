"""What a block may put on a shop's page."""

import re
from html.parser import HTMLParser

import nh3

_SIDES = ("", "-top", "-right", "-bottom", "-left")
# No `id` or `name`, which could shadow the shop's own globals, and no style that lifts a block out of its place.
_SANITISER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | {"section", "tfoot"},
    attributes=nh3.ALLOWED_ATTRIBUTES
    | {"*": {"class", "style", "title", "lang", "dir", "role", "aria-label"}, "a": {"href", "hreflang", "target"}},
    url_schemes={"https", "http", "mailto", "tel"},
    filter_style_properties={
        *(box + side for box in ("margin", "padding", "border") for side in _SIDES),
        *("border-color", "border-style", "border-width", "border-radius", "border-collapse", "box-shadow"),
        *("color", "background", "background-color", "list-style", "white-space", "letter-spacing", "line-height"),
        *("font", "font-family", "font-size", "font-style", "font-weight", "text-align", "text-decoration"),
        *("display", "width", "height", "max-width", "max-height", "min-width", "vertical-align", "text-transform"),
        *("flex", "flex-direction", "flex-wrap", "gap", "align-items", "justify-content", "grid-template-columns"),
    },
)
_LIQUID_TAG, _LIQUID_OUTPUT = re.compile(r"\{%(?:(?!\{%|%\}).)*%\}", re.DOTALL), re.compile(r"\{\{[^{}]*\}\}")


def sanitise(html: str) -> str:
    return _SANITISER.clean(html).strip()


def removed_markup(source: str) -> list[str]:
    """Returns the elements, attributes and style properties of a block's source that `sanitise` removes."""
    html = _LIQUID_OUTPUT.sub("x", _LIQUID_TAG.sub(" ", source))
    before, after = _MarkupIn(html).by_element, _MarkupIn(sanitise(html)).by_element
    removed = {f"<{element}>" for element in before.keys() - after.keys()}
    return sorted(removed.union(*(before[element] - after[element] for element in before.keys() & after.keys())))


class _MarkupIn(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.by_element: dict[str, set[str]] = {}
        self.feed(html.replace("<![", "<!"))  # the parser raises on a marked section that it does not know

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = self.by_element.setdefault(tag, set())
        for name, value in attrs:
            if name == "style":
                found.update(f"{each}:" for each in re.findall(r"(?:^|;)\s*([\w-]+)\s*:", (value or "").lower()))
            elif name != "x":  # stands for a Liquid output
                found.add(f"{name}=")
