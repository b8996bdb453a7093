from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, cast

from sqlalchemy import JSON, ColumnElement, Double, ForeignKey, Index, UniqueConstraint, and_
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.extensions.cache import Cached
from pm.extensions.database import IDS_NEVER_REUSED, BigId, KeyText, Model, partial_index
from pm.extensions.marks import personal
from pm.orders.identity import number_in
from pm.stores.models import Source

EVENTS_WAIT_FOR = timedelta(days=30)


class EventType(StrEnum):
    PLACED = "order.placed"
    INVOICED = "invoice.created"
    SHIPPED = "shipment.created"
    UPDATED = "order.updated"
    CANCELLED = "order.cancelled"
    REFUNDED = "order.refunded"
    # The rest are internal: the API does not accept them.
    LINES_REFUNDED = "refund.created"
    REPLACED = "order.replaced"
    ERASED = "buyer.erased"


TRIGGERS = (EventType.PLACED, EventType.INVOICED, EventType.SHIPPED)


class OrderState(StrEnum):
    OPEN = "open"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"
    REPLACED = "replaced"


class EventOutcome(StrEnum):
    COUNTED = "counted"  # a trigger was matched against the rules; any other event was applied
    WAITING = "waiting"  # for its order
    EXPIRED = "expired"  # its order did not come in time
    HISTORY = "history"  # dated before the source was connected
    CLOSED = "closed"  # the order was no longer open, or its buyer was erased
    DISABLED = "disabled"  # the store was switched off
    WITHDRAWN = "withdrawn"  # a shipment that the shop cancelled, or the cancellation of an order that it reopened


class Order(Model):
    """`OrderRecord.erase` empties the personal columns here and in its lines and events, also on later reports."""

    __tablename__ = "orders"
    __table_args__ = (
        UniqueConstraint("external_id", "source_id", name="uq_orders_shop_id_source_id"),
        partial_index("ix_orders_replaces", "replaces", where="replaces IS NOT NULL"),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    source_id: Mapped[int]  # the source and the store may be deleted; their ids are never reused
    store_id: Mapped[int]
    external_id: Mapped[str]  # the shop's own id, or a stand-in (see `identity.stand_in_id`)
    number: Mapped[str]
    state: Mapped[str]
    loaded: Mapped[bool]  # from a file or from history, and not reported by the shop since
    replaces: Mapped[str | None]  # the external id of the order that this one replaces
    customer_group: Mapped[str | None]
    locale: Mapped[str | None]
    currency: Mapped[str | None]
    total: Mapped[str | None]
    country: Mapped[str | None]  # of the destination, else of the billing address; two capital letters
    region: Mapped[str | None]
    channel: Mapped[str | None]
    email: Mapped[str] = mapped_column(info=personal())
    first_name: Mapped[str] = mapped_column(info=personal())
    last_name: Mapped[str] = mapped_column(info=personal())
    accepts_marketing: Mapped[bool | None] = mapped_column(info=personal())  # None if the shop does not say
    phone: Mapped[str | None] = mapped_column(info=personal())
    address: Mapped[list[str]] = mapped_column(server_default="[]", info=personal())
    attributes: Mapped[dict[str, str]] = mapped_column(info=personal())
    # The lots and serial numbers from files, by folded SKU. They are kept apart, since the shop's reports lack them.
    imported_units: Mapped[dict[str, Any] | None] = mapped_column(info=personal())
    placed_at: Mapped[datetime] = mapped_column(index=True)
    snapshot_at: Mapped[datetime | None]  # the shop's time for this snapshot; None counts as oldest
    stored_at: Mapped[datetime]
    link_version: Mapped[int] = mapped_column(server_default="0")  # raising it revokes the buyer's links

    number_key: Mapped[str] = mapped_column(KeyText, index=True)
    email_key: Mapped[str] = mapped_column(KeyText, index=True, info=personal(exported=False))
    name_key: Mapped[str] = mapped_column(KeyText, index=True, info=personal(exported=False))
    last_name_key: Mapped[str] = mapped_column(KeyText, index=True, info=personal(exported=False))

    lines: Mapped[list["OrderLine"]] = relationship(order_by="OrderLine.position", viewonly=True)
    source: Mapped[Source | None] = relationship(primaryjoin="foreign(Order.source_id) == Source.id", viewonly=True)

    @property
    def shop_id(self) -> str:
        """The shop's id for people and links. If it is not known, the number takes its place."""
        return number_in(self.external_id) or self.external_id

    @property
    def buyer_name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()


class NameKey(Model):
    """The buyer's name from a later word on, so that Müller finds van der Müller. A name of two words needs none."""

    __tablename__ = "order_name_keys"
    __table_args__ = (Index(None, "key", "order_id"),)

    order_id: Mapped[int] = mapped_column(BigId, ForeignKey("orders.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(KeyText, info=personal(exported=False))


class LotKey(Model):
    """A lot or serial number by which an order is found."""

    __tablename__ = "order_lot_keys"
    __table_args__ = (Index(None, "key", "order_id"),)

    order_id: Mapped[int] = mapped_column(BigId, ForeignKey("orders.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(KeyText, info=personal(exported=False))


class OrderLine(Model):
    __tablename__ = "order_lines"
    __table_args__ = (
        Index(None, "sku_key", "order_id"),
        partial_index("ix_order_lines_parent_sku", "parent_sku_key", "order_id", where="parent_sku_key IS NOT NULL"),
    )

    order_id: Mapped[int] = mapped_column(BigId, ForeignKey("orders.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str]  # the shop's own
    sku: Mapped[str | None]
    parent_id: Mapped[str | None]
    parent_sku: Mapped[str | None]
    catalogue_ref: Mapped[str | None]  # the shop's ids of the product, where its SKU may change after the sale
    name: Mapped[str]
    qty: Mapped[float] = mapped_column(Double)
    qty_cancelled: Mapped[float] = mapped_column(Double)
    qty_refunded: Mapped[float] = mapped_column(Double)
    price: Mapped[str | None]
    attributes: Mapped[dict[str, str]] = mapped_column(info=personal())
    # The lots and serial numbers that shipments and files have added, by the attribute's name.
    unit_attributes: Mapped[dict[str, list[str]]] = mapped_column(JSON, server_default="{}", info=personal())
    product_id: Mapped[str | None]
    brand: Mapped[str | None]
    url: Mapped[str | None]
    image_url: Mapped[str | None]
    categories: Mapped[list[str]] = mapped_column(server_default="[]")
    tags: Mapped[list[str]] = mapped_column(server_default="[]")
    live: Mapped[bool]  # neither it nor a line above it is fully cancelled or refunded

    sku_key: Mapped[str | None] = mapped_column(KeyText)
    parent_sku_key: Mapped[str | None] = mapped_column(KeyText)


class OrderEvent(Model):
    """Refers to its order by external id, so it can arrive before the order, and outlive it to detect repeats."""

    __tablename__ = "order_events"
    __table_args__ = (
        UniqueConstraint("external_id", "source_id", "type", "ref", name="uq_order_events_shop_id_source_id_type_ref"),
        Index(None, "source_id", "received_at"),
        partial_index("ix_order_events_unapplied", "outcome", "received_at", where="applied_at IS NULL"),
        partial_index("ix_order_events_errors", "received_at", where="error IS NOT NULL"),
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    source_id: Mapped[int]
    external_id: Mapped[str]
    type: Mapped[str]
    ref: Mapped[str]  # the invoice's, shipment's or refund's id; for an update, the time of its snapshot
    outcome: Mapped[str]
    details: Mapped[dict[str, Any] | None] = mapped_column(info=personal())  # the invoice, shipment or refund
    error: Mapped[str | None] = mapped_column(info=personal(exported=False))  # from matching
    occurred_at: Mapped[datetime | None]  # the platform's time
    received_at: Mapped[datetime]
    applied_at: Mapped[datetime | None]


class Erasure(Cached, Model):
    """Records that a buyer was erased, so that their data stays erased if an old order is reported again."""

    __tablename__ = "erasures"
    cache_name = "erasures"

    buyer_key: Mapped[str] = mapped_column(primary_key=True)
    erased_at: Mapped[datetime] = mapped_column(default=clock.now)


def same_order(model: Any) -> ColumnElement[bool]:
    """Joins rows that name their order by source and the shop's id, since they may come before it or outlive it."""
    return and_(model.source_id == Order.source_id, model.external_id == Order.external_id)


def of_source(model: Any, source_id: object) -> ColumnElement[bool]:
    """`+ 0` keeps the planner off the source's index. It would assume that a new source has few rows."""
    return cast(ColumnElement[bool], model.source_id + 0 == source_id)
