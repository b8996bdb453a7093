"""Rendering an email of sections, against the HTML that they come to, saved as an HTML template."""

from functools import partial

from sqlalchemy import select

from benchmarks.figures import Figure, in_turns, seconds_for
from benchmarks.installation import installation
from pm.content.definition import draft_from
from pm.content.models import Template
from pm.extensions.database import db
from pm.orders.models import Order
from pm.rendering.context import RenderContext
from pm.rendering.emails import render_email
from pm.stores.lookup import stores_by_id
from tests.support.builders import make_rule, placed, report, the_email

SECTIONS = [
    {"type": "heading", "text": "Thank you, {{ customer.first_name }}"},
    {"type": "text", "text": "Please read this **before** you use:"},
    {"type": "products", "prices": True},
    {"type": "steps", "title": "First use", "text": "Open a window.\nPut on gloves.\nShake the can."},
    {"type": "warning", "text": "Keep it away from heat.", "skus": "SOLV-*"},
    {"type": "button", "label": "Your order", "url": "https://shop.example/{{ order.number }}"},
]


def sections(postgresql, emails=1_000):
    with installation(postgresql):
        make_rule("sections", skus="SOLV-*")
        report(placed("1", "SOLV-1", "SOLV-2", "SOLV-3"))
        order = db.session.scalars(select(Order)).one()
        context = RenderContext(order, stores_by_id()[order.store_id], "Safety", the_email().items)
        of_sections = draft_from(Template, {"subject": "Safety", "sections": SECTIONS})
        of_html = draft_from(Template, {"subject": "Safety", "body": of_sections.body})

        def measure(template):
            return seconds_for(lambda: [render_email(template, context).subject for _ in range(emails)]) / emails

        ours, html = in_turns(partial(measure, of_sections), partial(measure, of_html), rounds=7)
    basis = f"{1e6 * ours:.0f} µs against {1e6 * html:.0f} µs"
    yield Figure("Rendering sections, against their HTML", ours / html, "×", basis, at_most=1.05)
