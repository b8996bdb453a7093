"""One module for each shop platform, each with the members of `Platform`."""

import hmac
from collections.abc import Mapping
from typing import Any, Protocol
from urllib.parse import quote

from pm.intake.platforms import magento, shopify, woocommerce
from pm.intake.platforms.common import Headers, PayloadMeta
from pm.orders.models import Order
from pm.orders.schema import PlatformEvent
from pm.stores.models import Source, SourceKind


class Platform(Protocol):
    SIGNATURE_HEADER: str
    TOPICS: tuple[str, ...]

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
