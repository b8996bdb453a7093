"""Renders a template into a subject, HTML inside the store's layout, and plain text."""

from dataclasses import dataclass

from pm.content.models import Template
from pm.content.quick.outlines import may_read_lines
from pm.content.quick.run import Unusual
from pm.extensions.language import catalogue
from pm.extensions.reason import Reason, ReasonError
from pm.outbox import reasons
from pm.outbox.models import REMINDER
from pm.rendering.body import Body, read_body
from pm.rendering.context import RenderContext
from pm.rendering.layout import base_css, frame_for, laid_out, personal_for
from pm.rendering.look import look_of
from pm.rendering.plain_text import html_to_text, is_blank
from pm.rendering.quick import QuickBody
from pm.stores.models import Store
from pm.text import one_line, shortened, translatable

MAX_SUBJECT_LENGTH = 2_000
GMAIL_CLIPS_AT = 102_000  # bytes of HTML


class RendersEmpty(ReasonError):
    """The email must not go without a subject and a body."""


@dataclass(frozen=True)
class Rendered:
    subject: str
    html: str
    text: str
    problem: Reason | None = None  # why it may be previewed but not sent


def render_email(template: Template, context: RenderContext, opt_out_url: str | None = None) -> Rendered:
    """Both ways give the same. Raises TemplateError."""
    try:
        return render_quickly(template, context, opt_out_url)
    except Unusual:
        pass
    return render_plainly(template, context, opt_out_url)


def render_plainly(template: Template, context: RenderContext, opt_out_url: str | None = None) -> Rendered:
    subject, body = render_content(template, context)
    problem, subject = _problem(subject, body.is_empty), _announced(subject, context)
    frame = frame_for(_sources(template, context.store, context.formats.locale)[1], context)
    html = laid_out(body, frame, personal_for(subject, opt_out_url, context, lambda: body.html))
    return Rendered(subject, html, html_to_text(html), problem)


def render_quickly(template: Template, context: RenderContext, opt_out_url: str | None = None) -> Rendered:
    """Raises Unusual."""
    subject_source, source = _sources(template, context.store, context.formats.locale)
    subject = _as_subject(context.outline(subject_source, html=False).text())
    body = QuickBody(context.outline(source), frame_for(source, context))
    problem, subject = _problem(subject, body.is_empty), _announced(subject, context)
    return Rendered(subject, *body.html_and_text(personal_for(subject, opt_out_url, context, body.html)), problem)


def render_content(template: Template, context: RenderContext) -> tuple[str, Body]:
    """The subject and the body, without the layout. Raises TemplateError."""
    subject, body = _sources(template, context.store, context.formats.locale)
    css = base_css(look_of(context.store, context.formats.locale))
    return _as_subject(context.render(subject, html=False)), read_body(context.render(body), css)


def shows_lines(template: Template, store: Store, locale: str) -> bool:
    """False only if the email is the same without the order's lines."""
    subject, body = _sources(template, store, locale)
    return may_read_lines(subject, False) or may_read_lines(body, True)


def _sources(template: Template, store: Store, locale: str) -> tuple[str, str]:
    variant = template.variant_for(store.id, locale, store.locale)
    return variant.get("subject") or template.subject, variant["body"]


def _as_subject(text: str) -> str:
    return shortened(one_line(text), MAX_SUBJECT_LENGTH)


def _announced(subject: str, context: RenderContext) -> str:
    if context.trigger != REMINDER:
        return subject
    return catalogue(context.formats.locale).gettext(translatable("Reminder: %(subject)s")) % {"subject": subject}


def _problem(subject: str, is_empty: bool) -> Reason | None:
    return reasons.EMPTY_BODY if is_empty else reasons.EMPTY_SUBJECT if is_blank(subject) else None
