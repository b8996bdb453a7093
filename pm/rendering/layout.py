"""Puts a body inside its store's layout."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import jinja2
from babel.numbers import format_decimal
from markupsafe import Markup

from pm.documents.pdfs import MEGABYTE
from pm.extensions.language import catalogue
from pm.rendering.body import Body
from pm.rendering.context import RenderContext
from pm.rendering.footer import footer_of
from pm.rendering.look import DARK_CARD, Look, look_of

# Not Flask's environment: this runs on the sender's threads, and in the buyer's language.
_JINJA = jinja2.Environment(loader=jinja2.PackageLoader("pm"), autoescape=True)
_LAYOUT, _BODY_CSS = _JINJA.get_template("mail/layout.html"), _JINJA.get_template("mail/body.css")
_DARK_CSS = _JINJA.get_template("mail/dark.css")
_SECTION_TAG = re.compile(r'<\w+ class="pm-[^<>]*>')
_COLOUR = re.compile(r"(?:color|background(?:-image)?)\s*[:=]", re.IGNORECASE)


class Frame(NamedTuple):
    """What the layout shows to every buyer alike. The layout sees no store, so a cache by frame cannot go stale."""

    locale: str
    look: Look
    may_be_dark: bool
    footer: Markup
    store_name: str
    store_url: str | None
    logo: str | None


class Download(NamedTuple):
    url: str
    title: str
    facts: str


class Personal(NamedTuple):
    """What the layout shows to this buyer."""

    subject: str
    opt_out_url: str | None
    answer_url: str | None
    downloads: tuple[Download, ...]


def frame_for(source: str, context: RenderContext) -> Frame:
    store, locale = context.store, context.formats.locale
    look = look_of(store, locale)
    footer = footer_of(store, locale, context.with_links, look.on_background)
    url, logo = store.url if context.with_links else None, f"cid:{store.logo}" if store.logo else store.logo_url
    return Frame(locale, look, not _sets_colours(source), footer, store.name, url, logo)


def personal_for(subject: str, opt_out_url: str | None, context: RenderContext, html: Callable[[], str]) -> Personal:
    """Adds the links that the body's HTML lacks. Without these, the buyer could not answer or get a document."""
    answer_url = context.links.response_url if context.asks_for_answer and context.links else None
    downloads = {}
    for each in context.attached_files:
        if each.linked and each.document and (url := context.url_of(each)) and f'href="{url}"' not in html():
            size = format_decimal(max(each.file.size / MEGABYTE, 0.1), "0.#", locale=context.formats.locale)
            downloads[url] = Download(url, each.document.title, f"{each.file.file_name}, {size} MB")
    is_linked = answer_url and f'href="{answer_url}"' in html()
    return Personal(subject, opt_out_url, None if is_linked else answer_url, tuple(downloads.values()))


def laid_out(body: Body, frame: Frame, personal: Personal) -> str:
    dark_css = _dark_css(frame.look) if frame.may_be_dark else None
    gettext = catalogue(frame.locale).gettext
    return _LAYOUT.render(**frame._asdict(), **personal._asdict(), body=body, dark_css=dark_css, gettext=gettext)


@lru_cache(maxsize=256)
def base_css(look: Look) -> str:
    return _BODY_CSS.render(look=look)


@lru_cache(maxsize=256)
def _dark_css(look: Look) -> Markup:
    return Markup(_DARK_CSS.render(look=look, card=DARK_CARD))


@lru_cache(maxsize=256)
def _sets_colours(source: str) -> bool:
    """An author's own colours were chosen for a white page, and may be unreadable on a dark one."""
    return bool(_COLOUR.search(_SECTION_TAG.sub("", source)))
