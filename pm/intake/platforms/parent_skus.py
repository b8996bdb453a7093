"""Remembers the SKUs of parent products, which an order names by id alone.

The catalogue cannot stand in for this: it does not know when the shop was asked, or that it had no answer.
"""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from sqlalchemy import ForeignKey, select
from sqlalchemy.orm import Mapped, mapped_column

from pm import clock
from pm.extensions.database import Model, connection, replacing

ASK_AGAIN_AFTER = timedelta(days=1)


class ParentSku(Model):
    __tablename__ = "catalogue_skus"

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True)
    product_id: Mapped[str] = mapped_column(primary_key=True)
    sku: Mapped[str | None]  # None where the shop has deleted the product
    fetched_at: Mapped[datetime]


def known_skus(source_id: int, ids: Collection[str]) -> dict[str, str | None]:
    query = select(ParentSku.product_id, ParentSku.sku).filter_by(source_id=source_id)
    return dict(connection().execute(query.where(ParentSku.product_id.in_(ids))).all()) if ids else {}


def to_look_up(source_id: int, ids: set[str]) -> list[str]:
    known = select(ParentSku.product_id).filter_by(source_id=source_id).where(ParentSku.product_id.in_(ids))
    fresh = known.where(ParentSku.fetched_at > clock.now() - ASK_AGAIN_AFTER)
    return sorted(ids.difference(connection().scalars(fresh)))


def remember(source_id: int, skus: Mapping[str, str | None]) -> None:
    shared = {"source_id": source_id, "fetched_at": clock.now()}
    rows = [shared | {"product_id": id, "sku": sku} for id, sku in skus.items()]
    connection().execute(replacing(ParentSku, "source_id", "product_id"), rows)
