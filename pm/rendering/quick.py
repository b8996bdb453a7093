"""The quick way to an email's HTML and text: do the slow work once for each shape, and then only fill in values.

The slow work is the plain way's own code, run on stand-ins. So the caches hold nothing about a buyer, and their keys
are all that the work reads.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from pm.content.quick.outlines import Outline
from pm.content.quick.run import MAX_CHARACTERS, Unusual
from pm.content.sandbox import TemplateError
from pm.rendering.body import Body, read_body
from pm.rendering.holes import with_stand_ins
from pm.rendering.layout import Download, Frame, Personal, base_css, laid_out
from pm.rendering.look import Look
from pm.rendering.plain_text import html_to_text, shows_target
from pm.rendering.stencils import Stencil, Values, has_stand_in, stand_in

_SHAPES_KEPT = 128

_Link = tuple[str, str]  # its target and its label, with stand-ins


@dataclass(frozen=True, eq=False)
class _StyledShape:
    body: Body
    html: Stencil


@dataclass(frozen=True)
class _Page:
    html: Stencil
    text: Stencil
    links: dict[_Link, tuple[Stencil, Stencil]]

    def bare_links(self, values: Values) -> tuple[_Link, ...]:
        """Those whose target the text leaves out."""
        return tuple(
            link
            for link, (target, label) in self.links.items()
            if not shows_target(target.filled(values), label.filled(values))
        )


class QuickBody:
    """It and its methods raise Unusual."""

    def __init__(self, outline: Outline, frame: Frame) -> None:
        if not (styled := _styled(outline.shape, frame.look)):
            raise Unusual
        self._styled, self._frame, self._values = styled, frame, outline.values
        self.is_empty = styled.body.is_empty

    def html(self) -> str:
        return self._styled.html.filled(Values(self._values))

    def html_and_text(self, personal: Personal) -> tuple[str, str]:
        own = (personal.subject, personal.opt_out_url, personal.answer_url, *chain(*personal.downloads))
        values = Values([*self._values, *filter(None, own)])
        first, given = len(self._values), tuple(map(bool, own))
        page = _page(self._styled, self._frame, first, given, ())
        # Whether the text repeats a link's target is the one thing in it that depends on the values.
        if bare := page.bare_links(values):
            page = _page(self._styled, self._frame, first, given, bare)
        return page.html.filled(values), page.text.filled(values)


@lru_cache(maxsize=_SHAPES_KEPT)
def _styled(shape: tuple[str | None, ...], look: Look) -> _StyledShape | None:
    try:
        body = None if (html := with_stand_ins(shape)) is None else read_body(html, base_css(look))
    except (TemplateError, ValueError):
        return None
    # Inlining can multiply a body's size, and so the caches'.
    return _StyledShape(body, Stencil(body.html)) if body and len(body.html) <= MAX_CHARACTERS else None


@lru_cache(maxsize=_SHAPES_KEPT)
def _page(styled: _StyledShape, frame: Frame, first: int, given: tuple[bool, ...], bare: tuple[_Link, ...]) -> _Page:
    """`given` says which of the personal values there are, and `first` is the number of the first."""
    numbers = iter(range(first, first + len(given)))
    subject, opt_out_url, answer_url, *rest = (stand_in(next(numbers)) if is_given else "" for is_given in given)
    downloads = tuple(map(Download, rest[::3], rest[1::3], rest[2::3]))
    html = laid_out(styled.body, frame, Personal(subject, opt_out_url, answer_url, downloads))
    links = {}

    def shows(target: str, label: str) -> bool:
        if not has_stand_in(target + label):
            return shows_target(target, label)
        links[target, label] = (Stencil(target), Stencil(label))
        return (target, label) not in bare

    return _Page(Stencil(html), Stencil(html_to_text(html, shows)), links)
