from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import BigId, Model

SILENT_AFTER = timedelta(hours=1)  # WordPress runs its scheduler only when someone visits


class Heartbeat(Model):
    """What a source's package last said of itself."""

    __tablename__ = "package_heartbeats"

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True)
    received_at: Mapped[datetime]
    secret_fingerprint: Mapped[str]  # tells whether the shop has the present connection code
    version: Mapped[str | None]
    platform: Mapped[str | None]
    shop_url: Mapped[str | None]
    backlog: Mapped[int]  # rows that wait in the shop
    failing: Mapped[int]  # those of them that the shop cannot build, or that were refused
    oldest_age: Mapped[int]  # seconds
    error: Mapped[str | None]  # without email addresses


class TransferKind(StrEnum):
    ORDERS = "orders"
    PRODUCTS = "products"


class Transfer(Model):
    """Our request for a shop's past orders or its catalogue. The cursor is kept here, and committed with each batch."""

    __tablename__ = "package_transfers"

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    token: Mapped[str]  # new with each request, so that a late batch of an earlier one is known
    after: Mapped[int] = mapped_column(BigId)  # the shop's id of the last order or product that it has sent
    loaded: Mapped[int]
    skipped: Mapped[int]  # by the shop, which could not build them
    finished_at: Mapped[datetime | None]
