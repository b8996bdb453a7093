"""How an explanation names times, lines and events."""

from collections.abc import Iterable
from datetime import datetime

from flask_babel import format_datetime
from flask_babel import gettext as _

from pm.orders.models import EventType

_MOST_NAMES = 5


def moment(at: datetime) -> str:
    return str(format_datetime(at))


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:_MOST_NAMES]) + (", …" if len(distinct) > _MOST_NAMES else "")


def trigger_name(trigger: str) -> str:
    names: dict[str, str] = {
        EventType.PLACED: _("Order Placed"),
        EventType.INVOICED: _("Invoice Created"),
        EventType.SHIPPED: _("Shipment Created"),
    }
    return names[trigger]
