"""Renders a template into a subject, HTML inside the store's layout, and plain text."""

import re
from dataclasses import dataclass
from functools import lru_cache

import jinja2
from babel.numbers import format_decimal
from markupsafe import Markup

from pm.content.models import Template
from pm.documents.pdfs import MEGABYTE
from pm.extensions.language import catalogue
from pm.extensions.reason import Reason, ReasonError
from pm.outbox import reasons
from pm.outbox.models import REMINDER
from pm.rendering.body import Body, read_body
from pm.rendering.context import RenderContext
from pm.rendering.footer import footer_of
from pm.rendering.look import DARK_CARD, Look, look_of
from pm.rendering.plain_text import html_to_text, is_blank
from pm.text import one_line, shortened, translatable

MAX_SUBJECT_LENGTH = 2_000
GMAIL_CLIPS_AT = 102_000  # bytes of HTML

# Not Flask's environment: this runs on the sender's threads, and in the buyer's language.
_JINJA = jinja2.Environment(loader=jinja2.PackageLoader("pm"), autoescape=True)
_LAYOUT, _BODY_CSS = _JINJA.get_template("mail/layout.html"), _JINJA.get_template("mail/body.css")
_DARK_CSS = _JINJA.get_template("mail/dark.css")
_SECTION_TAG = re.compile(r'<\w+ class="pm-[^<>]*>')
_COLOUR = re.compile(r"(?:color|background(?:-image)?)\s*[:=]", re.IGNORECASE)


class RendersEmpty(ReasonError):
    """The email must not go without a subject and a body."""


@dataclass(frozen=True)
class Rendered:
    subject: str
    html: str
    text: str
    problem: Reason | None = None  # why it may be previewed but not sent


def render_email(template: Template, context: RenderContext, opt_out_url: str | None = None) -> Rendered:
    """Raises TemplateError."""
    store, locale = context.store, context.formats.locale
    subject, body = render_content(template, context)
    problem = reasons.EMPTY_BODY if body.is_empty else reasons.EMPTY_SUBJECT if is_blank(subject) else None
    if context.trigger == REMINDER:
        subject = catalogue(locale).gettext(translatable("Reminder: %(subject)s")) % {"subject": subject}
    look, source = look_of(store, locale), template.variant_for(store.id, locale, store.locale)["body"]
    answer_url = context.links.response_url if context.asks_for_answer and context.links else None
    page = _LAYOUT.render(
        look=look,
        dark_css=None if _sets_colours(source) else _dark_css(look),
        footer=footer_of(store, locale, context.with_links, look.on_background),
        subject=subject,
        body=body,
        store=store,
        store_url=context.with_links and store.url,
        opt_out_url=opt_out_url,
        answer_url=None if f'href="{answer_url}"' in body.html else answer_url,
        downloads=_unlisted_links(context, body.html),
        gettext=catalogue(locale).gettext,
    )
    return Rendered(subject, page, html_to_text(page), problem)


def render_content(template: Template, context: RenderContext) -> tuple[str, Body]:
    """The subject and the body, without the layout. Raises TemplateError."""
    store, locale = context.store, context.formats.locale
    variant = template.variant_for(store.id, locale, store.locale)
    subject = one_line(context.render(variant.get("subject") or template.subject, html=False))
    base_css = _base_css(look_of(store, locale))
    return shortened(subject, MAX_SUBJECT_LENGTH), read_body(context.render(variant["body"]), base_css)


def _unlisted_links(context: RenderContext, html: str) -> list[dict[str, str]]:
    """The linked documents that the template has no link to. Without these, the buyer would not get them."""
    links = {}
    for each in context.attached_files:
        if each.linked and each.document and (url := context.url_of(each)) and f'href="{url}"' not in html:
            size = format_decimal(max(each.file.size / MEGABYTE, 0.1), "0.#", locale=context.formats.locale)
            links[url] = {"url": url, "title": each.document.title, "facts": f"{each.file.file_name}, {size} MB"}
    return list(links.values())


@lru_cache(maxsize=256)
def _base_css(look: Look) -> str:
    return _BODY_CSS.render(look=look)


@lru_cache(maxsize=256)
def _dark_css(look: Look) -> Markup:
    return Markup(_DARK_CSS.render(look=look, card=DARK_CARD))


@lru_cache(maxsize=256)
def _sets_colours(source: str) -> bool:
    """An author's own colours were chosen for a white page, and may be unreadable on a dark one."""
    return bool(_COLOUR.search(_SECTION_TAG.sub("", source)))
