"""The editor's live preview: the text that is being edited, on an order that would get it."""

from collections.abc import Sequence
from dataclasses import replace

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, func

from pm.content.models import Template
from pm.errors import UserError
from pm.orders.models import Order
from pm.rendering.samples import Sample, blank_sample, matching_sample, newest_order, numbered_sample, sample_of
from pm.rules.models import Rule
from pm.stores.lookup import stores_by_id
from pm.web.admin.content.forms import ContentForm, VariantForm
from pm.web.admin.content.live_preview import LivePreview, show


def preview_of(form: ContentForm, users: Sequence[Rule], lenient: bool) -> LivePreview:
    """As the first rule that uses it would send it, with that rule's items and files."""
    rule, variant = users[0] if users else Rule(name=form.name.data), form.opened_variant
    store_ids = list(filter(rule.covers_store, stores_by_id()))
    audiences, warnings = _audiences(variant) if variant else [], []
    try:
        texts = form.compiled(variant, lenient)
    except UserError as error:
        return LivePreview(blank_sample(store_ids[0]), problems=[str(error)])
    content = form.model(variants=[], **texts)
    if any(each.errors for each in form.section_forms):
        warnings.append(_("A section that has an error is left out."))
    if number := (form.order_number.data or "").strip():
        try:
            sample = numbered_sample(rule, number)
        except UserError as error:
            return LivePreview(blank_sample(store_ids[0]), problems=[str(error)])
    elif fitting := _sample_among(audiences, rule, store_ids):
        sample = fitting
    else:
        sample = _any_sample(rule, store_ids)
        if audiences and sample.order.id:
            warnings.append(_("No order is in this variant's language or store yet, so another order is shown."))
    showing = show(rule, sample, content, None) if isinstance(content, Template) else show(rule, sample, None, content)
    if showing.mail and not any(texts.values()):  # nothing is typed yet, so nothing is wrong yet
        showing.mail = replace(showing.mail, failure=None)
    showing.warnings += warnings
    return showing


def _audiences(variant: VariantForm) -> list[ColumnElement[bool]]:
    """Conditions for the orders that get the variant, the closest first."""
    if chosen := [store_id for store_id in stores_by_id() if variant.store_id.data == str(store_id)]:
        return [Order.store_id.in_(chosen)]
    locale = (variant.locale.data or "").strip().replace("-", "_").lower()
    of_order = func.replace(func.lower(Order.locale, type_=Order.locale.type), "-", "_", type_=Order.locale.type) + "_"
    return [
        of_order.startswith(prefix, autoescape=True) | (Order.locale.is_(None) & Order.store_id.in_(_stores_in(prefix)))
        for prefix in dict.fromkeys([f"{locale}_", f"{locale.partition('_')[0]}_"])
        if locale
    ]


def _stores_in(prefix: str) -> list[int]:
    return [store.id for store in stores_by_id().values() if f"{store.locale.lower()}_".startswith(prefix)]


def _sample_among(audiences: list[ColumnElement[bool]], rule: Rule, store_ids: list[int]) -> Sample | None:
    for audience in audiences:
        if sample := matching_sample(rule, store_ids, audience):
            return sample
    orders = (newest_order(stores_by_id(), audience) for audience in audiences)
    return next((sample_of(order, rule) for order in orders if order), None)


def _any_sample(rule: Rule, store_ids: list[int]) -> Sample:
    if sample := matching_sample(rule, store_ids):
        return sample
    order = newest_order(store_ids) or newest_order(stores_by_id())
    return sample_of(order, rule) if order else blank_sample(store_ids[0])
