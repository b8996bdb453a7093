from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from pm import clock
from pm.extensions.database import BigId, Model, partial_index
from pm.extensions.marks import personal
from pm.extensions.reason import Reason

NOTIFICATIONS_KEPT_FOR = timedelta(days=30)
PING = "ping"  # the topic of WooCommerce's unsigned greeting


class NotificationOutcome(StrEnum):
    STORED = "stored"
    STALE = "stale"  # a newer snapshot of the order is held
    WAITING = "waiting"  # for its order
    IGNORED = "ignored"
    ERASED = "erased"  # a package has passed on a buyer's erasure
    TEST = "test"
    UNREADABLE = "unreadable"
    DISCARDED = "discarded"  # unreadable, and given up by an admin
    REFUSED = "refused"  # a request to the API, which was told why


class Notification(Model):
    """One payload from a shop, and what became of it."""

    __tablename__ = "deliveries"
    __table_args__ = (
        Index(None, "source_id", "id"),
        Index(None, "source_id", "outcome", "received_at"),
        Index("ix_deliveries_order", "source_id", "external_id", "outcome", "id"),
        partial_index("ix_deliveries_polled", "digest", where="digest IS NOT NULL"),
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"))
    received_at: Mapped[datetime] = mapped_column(default=clock.now)
    topic: Mapped[str]
    store: Mapped[str | None]  # as the shop names it
    external_id: Mapped[str | None]  # the order's
    number_key: Mapped[str | None]  # of an unreadable order's number, by which people search for it
    outcome: Mapped[str]
    note: Mapped[Reason | None]  # without buyers' data
    queued: Mapped[list[str]] = mapped_column(default=list)  # rule codes
    digest: Mapped[str | None]  # of a polled record, which overlapping polls see more than once
    from_package: Mapped[bool] = mapped_column(default=False, server_default=false())
    unfetched_id: Mapped[int | None] = mapped_column(BigId)  # of a record that the shop listed, and failed to give
    payload: Mapped[bytes | None] = mapped_column(deferred=True, info=personal())  # kept only while it is unreadable


class WrongSecret(Model):
    """The latest run of requests that were refused for their signature or secret. At most one row for each source."""

    __tablename__ = "wrong_secrets"

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True)
    requests: Mapped[int]
    last_at: Mapped[datetime]


class ShopStore(Model):
    """A store that a platform's orders have named, and that the merchant can therefore map."""

    __tablename__ = "shop_stores"

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
