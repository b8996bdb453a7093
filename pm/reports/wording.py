"""How an explanation names times, events and conditions."""

from datetime import datetime

from flask_babel import LazyString, format_datetime
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l

from pm.matching.wording import Wording
from pm.orders.models import EventType
from pm.rules.models import EMAIL_SENT
from pm.stores.lookup import stores_by_id

EVENT_NAMES: dict[str, LazyString] = {
    EventType.PLACED: _l("Order Placed"),
    EventType.INVOICED: _l("Invoice Created"),
    EventType.SHIPPED: _l("Shipment Created"),
    EMAIL_SENT: _l("Email Sent"),
    EventType.UPDATED: _l("Order Updated"),
    EventType.CANCELLED: _l("Order Cancelled"),
    EventType.REFUNDED: _l("Order Refunded"),
    EventType.LINES_REFUNDED: _l("Lines Refunded"),
    EventType.REPLACED: _l("Order Replaced"),
    EventType.ERASED: _l("Buyer Erased"),
}


def moment(at: datetime) -> str:
    return str(format_datetime(at))


def condition_wording() -> Wording:
    return Wording(_, {store.id: store.name for store in stores_by_id().values()})


def trigger_name(trigger: str) -> str:
    return str(EVENT_NAMES[trigger])
