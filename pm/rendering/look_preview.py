"""An email that shows a store's look. It needs no order, and the store need not be saved."""

from typing import cast

from flask_babel import gettext as _

from pm.content.starters import starters
from pm.orders.items import Item
from pm.rendering.context import RenderContext
from pm.rendering.emails import Rendered, render_email
from pm.rendering.opt_out import inert_url
from pm.rendering.samples import blank_sample
from pm.stores.lookup import base_url
from pm.stores.models import NO_STORE, Store


def preview_look(store: Store, locale: str) -> Rendered:
    item = cast(Item, {"sku": "SKU-1", "name": _("Product"), "qty": 1, "price": None, "attributes": {}})
    context = RenderContext(blank_sample(NO_STORE).order, store, "", [item], locale=locale)
    return render_email(starters()["care"].draft(), context, inert_url(base_url(), locale))
