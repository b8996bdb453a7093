"""The filters of the lists that both the admin and the management API have."""

from datetime import datetime, timedelta
from typing import Any

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import ColumnElement
from sqlalchemy.orm import InstrumentedAttribute
from wtforms import SearchField, SelectField

from pm.web.forms import DayField, FilterForm
from pm.web.localisation import start_of_day
from pm.web.names import as_choices, store_names


def store_filter(by: str = "id") -> SelectField:
    return SelectField(_l("Store"), choices=lambda: {"": _("All")} | as_choices(store_names(by)))


def on_days(used: dict[str, Any], time: InstrumentedAttribute[datetime]) -> list[ColumnElement[bool]]:
    """The conditions for the filters `since` and `until`."""
    conditions = [time >= start_of_day(used["since"])] if "since" in used else []
    if "until" in used:
        conditions.append(time < start_of_day(used["until"] + timedelta(days=1)))
    return conditions


class BuyerFilters(FilterForm):
    """What the log and the orders are both filtered by."""

    q = SearchField(_l("Search"), render_kw={"placeholder": _l("Order, buyer, SKU or lot")})
    store = store_filter()
    since = DayField(_l("From"))
    until = DayField(_l("To"))
