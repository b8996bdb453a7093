"""How an explanation names times, events and conditions."""

from datetime import datetime

from flask_babel import format_datetime
from flask_babel import gettext as _

from pm.matching.conditions import Wording
from pm.orders.models import EventType
from pm.stores.lookup import stores_by_id


def moment(at: datetime) -> str:
    return str(format_datetime(at))


def condition_wording() -> Wording:
    return Wording(_, {store.id: store.name for store in stores_by_id().values()})


def trigger_name(trigger: str) -> str:
    names: dict[str, str] = {
        EventType.PLACED: _("Order Placed"),
        EventType.INVOICED: _("Invoice Created"),
        EventType.SHIPPED: _("Shipment Created"),
    }
    return names[trigger]
