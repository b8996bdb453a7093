"""Asks a shop for the SKUs of the parent products that its orders name by id alone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from pm.extensions.database import db
from pm.intake.platforms import catalogue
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
    parents_of: Callable[[Any], set[str]],
    fetch_products: Callable[[Source, list[str]], list[Product]],
) -> None:
    products: set[str] = set()
    for order in orders:
        with suppress(ValidationError):  # it is noted as unreadable when its turn comes
            products |= {product for product in parents_of(order) if product.isdecimal()}
    unknown = catalogue.to_look_up(source.id, products)
    for start in range(0, len(unknown), PAGE_SIZE):
        db.session.commit()  # no transaction stays open while we wait for the network
        ids = unknown[start : start + PAGE_SIZE]
        skus = {product.id: storable(product.sku) for product in fetch_products(source, ids) if product.sku}
        catalogue.remember(source.id, {product: skus.get(product) for product in ids})
