"""Past orders and the catalogue, which a package sends in batches when we ask. The caller commits."""

import secrets
from dataclasses import dataclass
from typing import Any, cast

from sqlalchemy import select, update

from pm import clock
from pm.catalogue.saving import ProductEntry, save_products
from pm.extensions.database import connection, execute_counting_rows, replacing
from pm.intake.notifications import receiving
from pm.intake.packages.models import Transfer, TransferKind
from pm.intake.packages.schema import Batch, ShopProduct
from pm.intake.payloads import as_body
from pm.intake.platforms import PLATFORMS
from pm.intake.platforms.common import PayloadMeta
from pm.intake.polling.pages import load_page
from pm.stores.models import Source


@dataclass(frozen=True)
class OpenRequest:
    id: str
    kind: TransferKind
    after: int


def start(source: Source, kind: TransferKind) -> None:
    fresh = {"token": secrets.token_hex(8), "after": 0, "loaded": 0, "skipped": 0, "finished_at": None}
    connection().execute(replacing(Transfer, "source_id", "kind"), {"source_id": source.id, "kind": kind} | fresh)


def open_requests(source: Source) -> list[OpenRequest]:
    query = select(Transfer.token, Transfer.kind, Transfer.after).filter_by(source_id=source.id, finished_at=None)
    rows = connection().execute(query.order_by(Transfer.kind))
    return [OpenRequest(token, TransferKind(kind), after) for token, kind, after in rows]


def take_batch(source: Source, batch: Batch) -> None:
    """Only a batch that starts at the cursor counts, so a repeated one does nothing."""
    key = {"source_id": source.id, "token": batch.request}
    move = update(Transfer).filter_by(**key, after=batch.after, finished_at=None)
    if not execute_counting_rows(move.values(after=batch.last, finished_at=clock.now() if batch.done else None)):
        return
    kind = connection().scalar(select(Transfer.kind).filter_by(**key))
    loaded = (_load_orders if kind == TransferKind.ORDERS else _load_products)(source, batch.items)
    counts = {"loaded": Transfer.loaded + loaded, "skipped": Transfer.skipped + batch.skipped}
    connection().execute(update(Transfer).filter_by(**key).values(counts))


def _load_orders(source: Source, items: list[Any]) -> int:
    meta = PayloadMeta(PLATFORMS[source.kind].TOPICS[0], from_package=True)
    return load_page(source, [receiving.read(source, meta, as_body(item)) for item in items])


def _load_products(source: Source, items: list[Any]) -> int:
    products = (ShopProduct.model_validate(item) for item in items if isinstance(item, dict))
    return save_products(source.id, [cast(ProductEntry, product.model_dump()) for product in products])
