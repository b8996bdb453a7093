"""Asks a shop for the SKUs of the parent products that its orders name by id alone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from pm.extensions.database import db
from pm.extensions.paging import chunks
from pm.intake.platforms import parent_skus
from pm.intake.platforms.schemas import magento, woocommerce
from pm.intake.polling.cursor import PAGE_SIZE
from pm.orders.schema import Reported, Sku
from pm.stores.models import Source
from pm.text import storable


class Product(Reported):
    id: str
    sku: Sku | None = None


def look_up(
    source: Source,
    orders: Sequence[Any],
    shape: type[magento.Order | woocommerce.Order],
    fetch_products: Callable[[Source, list[str]], list[Product]],
) -> None:
    products: set[str] = set()
    for order in orders:
        with suppress(ValidationError):  # it is noted as unreadable when its turn comes
            products |= {product for product in shape.model_validate(order).parent_products if product.isdecimal()}
    for ids in chunks(parent_skus.to_look_up(source.id, products), PAGE_SIZE):
        db.session.commit()  # no transaction stays open while we wait for the network
        skus = {product.id: storable(product.sku) for product in fetch_products(source, ids) if product.sku}
        parent_skus.remember(source.id, {product: skus.get(product) for product in ids})
