"""Renders a template into a subject, HTML inside the store's layout, and plain text."""

from dataclasses import dataclass

import css_inline
import jinja2
from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser

from pm.content.models import Template
from pm.content.sandbox import TemplateError
from pm.extensions.language import catalogue
from pm.rendering.context import RenderContext
from pm.rendering.plain_text import html_to_text
from pm.text import one_line

DEFAULT_COLOUR = "#1f4fd8"
MAX_SUBJECT_LENGTH = 900
MAX_DEPTH = 1_000  # of HTML elements: the inliner recurses, and a full stack would end the whole process

# Not Flask's environment: this runs on the sender's threads, and in the buyer's language.
_LAYOUT = jinja2.Environment(loader=jinja2.PackageLoader("pm"), autoescape=True).get_template("mail/layout.html")
_INLINER = css_inline.CSSInliner(load_remote_stylesheets=False, keep_at_rules=True)


@dataclass(frozen=True)
class Rendered:
    subject: str
    html: str
    text: str


def render_email(template: Template, context: RenderContext, opt_out_url: str | None = None) -> Rendered:
    """Raises TemplateError."""
    store, locale = context.store, context.formats.locale
    variant = template.variant_for(store.id, locale)
    subject = one_line(context.render(variant.get("subject") or template.subject, html=False))[:MAX_SUBJECT_LENGTH]
    colour = store.colour or DEFAULT_COLOUR
    page = _LAYOUT.render(
        subject=subject,
        body=Markup(context.render(variant["body"])),
        store=store,
        language=locale.replace("_", "-"),
        colour=colour,
        is_pale=_is_pale(colour),
        opt_out_url=opt_out_url,
        gettext=catalogue(locale).gettext,
    )
    if page.count("<") > MAX_DEPTH and LexborHTMLParser(page).css_first(">".join("*" * MAX_DEPTH)):
        raise TemplateError(ValueError(f"the HTML is nested deeper than the limit of {MAX_DEPTH}; close its tags"))
    return Rendered(subject, _INLINER.inline(page), html_to_text(page))


def _is_pale(colour: str) -> bool:
    """Whether dark text reads better on it than white, by its relative luminance."""
    digits = colour[1:] if len(colour) == 7 else "".join(digit * 2 for digit in colour[1:])
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(digits))
    return bool(0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.22)
