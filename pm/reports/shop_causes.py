"""Why an event is missing, where the cause lies in the shop or in what it sent."""

from collections.abc import Iterator

from flask_babel import gettext as _
from sqlalchemy import select

from pm.extensions.database import db
from pm.intake.notifications.mended import AWAITS_REPLAY
from pm.intake.notifications.models import Notification
from pm.orders.models import EventType, Order
from pm.reports.wording import moment
from pm.stores.models import Source, SourceKind
from pm.stores.sources import shipped_statuses

_BEFORE_SHIPPING = ("pending", "on-hold", "processing")
# How the topics that bring each trigger start. WooCommerce's "order." brings all three.
_TOPICS: dict[str, tuple[str, ...]] = {
    EventType.PLACED: ("order",),
    EventType.INVOICED: ("order.", "orders/paid", "invoice"),
    EventType.SHIPPED: ("order.", "fulfillments/", "shipment"),
}


class ShopCauses:
    """Those of one order, read once for all rules."""

    def __init__(self, order: Order) -> None:
        self.source = source = order.source
        self.lines = order.lines
        self.status = order.attributes.get("status") if source and source.kind == SourceKind.WOOCOMMERCE else None
        self.unreadable: list[Notification] = []
        if source and source.kind != SourceKind.API:
            of_order = select(Notification).filter_by(source_id=source.id, external_id=order.external_id)
            self.unreadable += db.session.scalars(of_order.where(AWAITS_REPLAY).order_by(Notification.id.desc()))

    def declined_payment(self) -> Iterator[str]:
        if self.status == "failed":
            yield _("The payment failed or was declined: the order's status is failed. It counts once it is paid.")

    def hidden_skus(self) -> Iterator[str]:
        """Where the shop's order does not bear the SKU that a merchant would write a rule for."""
        kind, lines = self.source and self.source.kind, list(enumerate(self.lines, start=1))
        if kind == SourceKind.SHOPIFY and (parts := [number for number, line in lines if line.parent_sku == ""]):
            yield _(
                "Line %(line)s is part of a bundle whose SKU Shopify did not send. Match the SKUs of its parts.",
                line=parts[0],
            )
        above = {line.parent_id for line in self.lines}
        chosen = [number for number, line in lines if line.id in above and not line.parent_sku]
        if kind == SourceKind.MAGENTO and chosen:
            yield _(
                "Line %(line)s has the SKU of what the buyer chose. A rule for the configurable product's or bundle's "
                "own SKU needs Match children, and polling to look that SKU up.",
                line=chosen[0],
            )

    def missing(self, trigger: str) -> Iterator[str]:
        """The likeliest cause first."""
        if not (source := self.source):
            return
        for notification in self.unreadable:
            if notification.topic.startswith(_TOPICS[trigger]):
                yield describe_unreadable(notification, source)
        listed = shipped_statuses(source)
        if trigger == EventType.SHIPPED and self.status and self.status not in (*_BEFORE_SHIPPING, *listed):
            yield _(
                "The order's status is %(status)s, which is not among the statuses that mean shipped: %(listed)s. "
                "If it should be, add it on the source's page, and save the order again in the shop.",
                status=self.status,
                listed=", ".join(listed) or "–",
            )


def describe_unreadable(notification: Notification, source: Source) -> str:
    return _(
        "%(source)s sent a notification (%(topic)s) on %(time)s, which could not be read. %(reason)s. "
        "Correct it in the shop, or replay it on the source's page.",
        source=source.name,
        topic=notification.topic,
        time=moment(notification.received_at),
        reason=notification.note.translated().rstrip(".") if notification.note else "",
    )
