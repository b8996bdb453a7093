"""The editor's live preview: the text that is being edited, on an order that would get it."""

from collections.abc import Sequence

from flask_babel import gettext as _

from pm.content.models import Template
from pm.errors import UserError
from pm.orders.models import Order
from pm.orders.search import number_keys
from pm.rendering.samples import Sample, blank_sample, newest_order, sample_for, sample_of
from pm.rules.models import Rule
from pm.stores.lookup import stores_by_id
from pm.web.admin.content.forms import ContentForm, VariantForm
from pm.web.admin.content.live_preview import LivePreview, show


def preview_of(form: ContentForm, users: Sequence[Rule]) -> LivePreview:
    """As the first rule that uses it would send it, with that rule's items and files."""
    rule, variant = users[0] if users else Rule(name=form.name.data), form.opened_variant
    content = form.model(variants=[], **form.texts(variant))
    store_ids = (variant and _stores_of(variant)) or list(filter(rule.covers_store, stores_by_id()))
    try:
        sample = _sample(rule, store_ids, form.order_number.data or "")
    except UserError as error:
        return LivePreview(blank_sample(store_ids[0]), problems=[str(error)])
    return show(rule, sample, content, None) if isinstance(content, Template) else show(rule, sample, None, content)


def _stores_of(variant: VariantForm) -> list[int]:
    locale = (variant.locale.data or "").strip().replace("-", "_").lower()
    return [
        store.id
        for store in stores_by_id().values()
        if variant.store_id.data == str(store.id) or locale in (store.locale.lower(), store.locale.partition("_")[0])
    ]


def _sample(rule: Rule, store_ids: list[int], number: str) -> Sample:
    if number:
        numbered = Order.number_key.in_(number_keys(number))
        if not (order := newest_order(store_ids, numbered) or newest_order(stores_by_id(), numbered)):
            raise UserError(
                _("There is no order %(number)s. Leave the field empty for the newest.", number=number[:80])
            )
        return sample_of(order, rule)
    matching = sample_for(rule, store_ids)
    order = matching.order if matching else newest_order(stores_by_id())
    return sample_of(order, rule) if order else blank_sample(store_ids[0])
