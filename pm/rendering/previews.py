"""Renders a rule's email or block outside the queue: for a preview, or for Send Test. Nothing need be saved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from flask_babel import gettext as _
from sqlalchemy import select

from pm.content.models import Block, Template
from pm.content.sandbox import TemplateError
from pm.errors import UserError
from pm.extensions.database import db
from pm.orders.facts import facts_of
from pm.orders.items import Item
from pm.orders.models import Order, OrderEvent
from pm.outbox import reasons
from pm.outbox.marketplaces import may_carry_links
from pm.outbox.protocol.holds import Holds
from pm.rendering.attachments import CannotAttach, files_to_attach, items_needing_documents, may_link_files
from pm.rendering.context import RenderContext
from pm.rendering.emails import Rendered, render_email
from pm.rendering.languages import locale_of, text_language
from pm.rendering.links import PersonalLinks
from pm.rendering.opt_out import inert_url
from pm.rendering.success_page import render_block
from pm.rules.models import Rule
from pm.stores.lookup import base_url, stores_by_id
from pm.stores.models import Store


@dataclass(frozen=True)
class Preview:
    rule: Rule
    context: RenderContext
    rendered: Rendered
    opt_out_url: str | None
    failure: str | None  # why the real email would fail
    template: Template | None = None  # if its documents may be linked

    def lighter(self, excess: int | None) -> "Preview | None":
        if not self.template or not (context := self.context.lighter(self.context.links, excess)):
            return None
        return replace(self, context=context, rendered=render_email(self.template, context, self.opt_out_url))


def preview(
    rule: Rule,
    template: Template,
    order: Order,
    items: Sequence[Item],
    anonymous: bool = False,
    event_ref: str | None = None,
) -> Preview:
    """Uses the invoice or shipment that `event_ref` names, else the order's latest."""
    store = _store_of(order)
    locale, missing = text_language(rule, template, order, store).locale, None
    with_links = may_carry_links(order.email or "")
    may_link = may_link_files(rule, store, order.email or "", Holds())
    try:
        enclosed = items_needing_documents(rule, order.id, facts_of(order), items)
        attached_files = files_to_attach(rule, enclosed, order, store, may_link)
    except CannotAttach as error:
        attached_files, missing = [], error.reason.translated()
    events = select(OrderEvent.details).filter_by(source_id=order.source_id, external_id=order.external_id)
    named_first = events.order_by((OrderEvent.ref == (event_ref or "")).desc(), OrderEvent.id.desc())
    shipment_or_invoice = db.session.scalar(named_first.filter_by(type=rule.trigger))
    context = RenderContext(
        order,
        store,
        rule.name,
        items,
        attached_files,
        rule.trigger,
        shipment_or_invoice,
        anonymous,
        locale=locale,
        with_links=with_links,
        asks_for_answer=bool(rule.choices),
        links=PersonalLinks.inert(base_url(), locale) if with_links else None,
    )
    link = inert_url(base_url(), locale) if rule.optional else None
    try:
        rendered = render_email(template, context, link)
    except TemplateError as error:
        raise UserError(reasons.TEMPLATE_BROKEN.with_detail(error).translated()) from None
    failure = missing or (rendered.problem and rendered.problem.translated())
    return Preview(rule, context, rendered, link, failure, template if may_link else None)


def preview_block(rule: Rule, block: Block, order: Order, items: Sequence[Item], anonymous: bool = False) -> str:
    store = _store_of(order)
    links = PersonalLinks.inert(base_url(), locale_of(order, store)) if may_carry_links(order.email or "") else None
    try:
        return render_block(block, RenderContext(order, store, rule.name, items, anonymous=anonymous, links=links))
    except TemplateError as error:
        raise UserError(_("The block could not be rendered: %(cause)s", cause=error)) from None


def _store_of(order: Order) -> Store:
    if store := stores_by_id().get(order.store_id):
        return store
    raise UserError(reasons.STORE_DELETED.translated())
