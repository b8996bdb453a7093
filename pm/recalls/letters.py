"""Letters for the buyers whom email did not reach: the mailing's text, with the buyer's link as a QR code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import segno
from flask_babel import gettext as _
from sqlalchemy import Select, Text, cast

from pm.content.models import Template
from pm.content.sandbox import TemplateError
from pm.errors import UserError
from pm.extensions.database import db
from pm.orders.items import Item
from pm.orders.models import Order
from pm.outbox.marketplaces import may_carry_links
from pm.recalls.buyers import GROUPS, items_of, listed
from pm.recalls.models import RecallBuyer
from pm.recalls.reminders import latest_text
from pm.rendering.body import Body
from pm.rendering.context import RenderContext
from pm.rendering.emails import render_content
from pm.rendering.languages import text_language
from pm.rendering.links import Link, PersonalLinks
from pm.rules.links import templates_by_id
from pm.rules.models import Rule
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import base_url, stores_by_id
from pm.stores.models import Store

LETTERS_AT_ONCE = 100


@dataclass(frozen=True)
class Letter:
    buyer_id: int
    order: Order
    store: Store
    locale: str
    subject: str
    body: Body
    url: str | None  # None for a marketplace's buyer

    @property
    def address(self) -> list[str]:
        """Some shops begin the lines with the name, and some do not."""
        name, lines = self.order.buyer_name, self.order.address
        return lines if not name or any(name in line for line in lines) else [name, *lines]

    @property
    def qr_code(self) -> str:
        return segno.make_qr(self.url or "", error="m").svg_data_uri()


def to_print(recall_id: int) -> Select[*tuple[Any, ...]]:
    has_address = cast(Order.address, Text) != "[]"
    return listed(recall_id).where(GROUPS["to_contact"], has_address, Order.store_id.in_(list(stores_by_id())))


def letters_for(recall_id: int) -> list[Letter]:
    """The first that are still to be posted."""
    if not (rule := rules_by_id().get(recall_id)):
        raise UserError(_("The rule was deleted, so there is no text to print."))
    text = latest_text(rule.id)
    if not (template := Template(**text) if text else templates_by_id().get(rule.template_id)):
        raise UserError(_("Switch on this rule's email and give it a template first."))
    rows = db.session.execute(to_print(recall_id).order_by(RecallBuyer.id).limit(LETTERS_AT_ONCE)).all()
    items = items_of([row.RecallBuyer for row in rows])
    return [_letter(rule, template, row, items[row.id]) for row in rows]


def _letter(rule: Rule, template: Template, row: Any, items: Sequence[Item]) -> Letter:
    order, store = row.Order, stores_by_id()[row.Order.store_id]
    locale, with_links = text_language(rule, template, order, store).locale, may_carry_links(order.email)
    links = PersonalLinks.of(base_url(), Link.to(order, rule.id, locale)) if with_links else None
    context = RenderContext(order, store, rule.name, items, locale=locale, with_links=with_links, links=links)
    try:
        subject, body = render_content(template, context)
    except TemplateError as error:
        raise UserError(
            _("The letter for order %(number)s failed: %(cause)s", number=order.number, cause=error)
        ) from None
    return Letter(row.id, order, store, locale, subject, body, links.response_url if links else None)
