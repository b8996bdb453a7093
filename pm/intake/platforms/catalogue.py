"""Remembers the SKUs of parent products, which an order names by id alone."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from sqlalchemy import select

from pm import clock
from pm.extensions.database import connection, replacing
from pm.intake.platforms.models import CatalogueSku

ASK_AGAIN_AFTER = timedelta(days=1)


def known_skus(source_id: int, product_ids: Collection[str]) -> dict[str, str | None]:
    query = select(CatalogueSku.product_id, CatalogueSku.sku).filter_by(source_id=source_id)
    return (
        dict(connection().execute(query.where(CatalogueSku.product_id.in_(product_ids))).all()) if product_ids else {}
    )


def to_look_up(source_id: int, product_ids: set[str]) -> list[str]:
    fresh = select(CatalogueSku.product_id).where(
        CatalogueSku.source_id == source_id,
        CatalogueSku.product_id.in_(product_ids),
        CatalogueSku.fetched_at > clock.now() - ASK_AGAIN_AFTER,
    )
    return sorted(product_ids.difference(connection().scalars(fresh)))


def remember(source_id: int, skus: Mapping[str, str | None]) -> None:
    rows = [
        {"source_id": source_id, "product_id": id, "sku": sku, "fetched_at": clock.now()} for id, sku in skus.items()
    ]
    connection().execute(replacing(CatalogueSku, "source_id", "product_id"), rows)
