"""One module for each shop platform, each with the members of `Platform`."""

import hmac
from collections.abc import Mapping
from typing import Any, Protocol
from urllib.parse import quote

from pm.intake.platforms import magento, shopify, woocommerce
from pm.intake.platforms.common import Headers, Ignored, PayloadMeta
from pm.intake.platforms.extras import add_extras
from pm.orders.models import EventType, Order
from pm.orders.schema import OrderSnapshot, PlatformEvent
from pm.stores.models import Source, SourceKind


class Platform(Protocol):
    SIGNATURE_HEADER: str
    TOPICS: tuple[str, ...]  # the first brings a whole order

    def signature(self, secret: str, body: bytes) -> str: ...

    def meta(self, headers: Headers, entity: str) -> PayloadMeta:
        """What a request says beside its body. `entity` is the last part of the hook's address, if it has one."""

    def events(self, source: Source, meta: PayloadMeta, payload: Any) -> list[PlatformEvent]:
        """All of one order. Raises `Ignored`, or a ValidationError."""

    def order_url(self, source: Source, order: Order) -> str | None: ...


PLATFORMS: Mapping[str, Platform] = {
    SourceKind.MAGENTO: magento,
    SourceKind.SHOPIFY: shopify,
    SourceKind.WOOCOMMERCE: woocommerce,
}


def events_in(source: Source, meta: PayloadMeta, payload: Any) -> list[PlatformEvent]:
    """The platform's events, with what a package has added to the payload."""
    events = PLATFORMS[source.kind].events(source, meta, payload)
    add_extras(events, payload)
    return events


def open_order_in(source: Source, payload: Any) -> OrderSnapshot | None:
    """The order that a payload reports, unless it is closed or ignored. Stores nothing."""
    try:
        events = events_in(source, PayloadMeta(PLATFORMS[source.kind].TOPICS[0]), payload)
    except Ignored:
        return None
    is_closed = any(event.type in (EventType.CANCELLED, EventType.REFUNDED) for event in events)
    return None if is_closed else events[0].order


def is_signed(source: Source, headers: Headers, body: bytes) -> bool:
    platform = PLATFORMS[source.kind]
    given = (headers.get(platform.SIGNATURE_HEADER) or "").encode(errors="replace")
    signatures = (platform.signature(secret, body).encode() for secret in source.signing_secrets())
    return any(hmac.compare_digest(signature, given) for signature in signatures)


def shop_admin_url(source: Source | None, order: Order) -> str | None:
    """The order's page in the shop's own admin, if the source says where that is."""
    if not source:
        return None
    if platform := PLATFORMS.get(source.kind):
        return platform.order_url(source, order)
    external_id, number = quote(order.shop_id, safe=""), quote(order.number, safe="")
    return source.admin_url and source.admin_url.replace("{id}", external_id).replace("{number}", number)
