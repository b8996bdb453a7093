"""An unreadable order needs no replay once the shop has reported it again, in a form that could be read."""

from sqlalchemy import and_, exists, or_
from sqlalchemy.orm import aliased

from pm.intake.notifications.models import Notification, NotificationOutcome

_PAID = "orders/paid"  # only this topic of Shopify tells of the payment, so no other makes up for it
_later = aliased(Notification)

_IS_UNREADABLE = Notification.outcome == NotificationOutcome.UNREADABLE
# Each platform's topics for a whole order start with "order". A later shipment or invoice may be another one.
IS_MENDED = and_(
    _IS_UNREADABLE,
    Notification.topic.startswith("order"),
    exists()
    .where(
        _later.source_id == Notification.source_id,
        _later.external_id == Notification.external_id,
        _later.outcome == NotificationOutcome.STORED,
        _later.id > Notification.id,
        _later.topic.startswith("order"),
        or_(Notification.topic != _PAID, _later.topic == _PAID),
    )
    .correlate(Notification),
)
AWAITS_REPLAY = and_(_IS_UNREADABLE, ~IS_MENDED)
