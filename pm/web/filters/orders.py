"""The filters of the list of orders."""

from flask_babel import lazy_gettext as _l
from sqlalchemy import ColumnElement, and_, select, true
from wtforms import SelectField

from pm import clock
from pm.health.checks import ERRORS_SHOWN_FOR, failed_matching
from pm.orders.models import Order, OrderEvent, same_order
from pm.outbox.history import log
from pm.outbox.lacking_documents import LACKS_DOCUMENTS
from pm.outbox.models import Email
from pm.web.filters import BuyerFilters, on_days
from pm.web.widgets.grid import MAX_ROWS


class OrderFilters(BuyerFilters):
    trouble = SelectField(
        _l("Show"),
        choices={"": _l("All"), "lacking": _l("Lacking a document"), "matching": _l("Matching failed recently")},
    )

    def which(self) -> ColumnElement[bool]:
        used = self.read()
        conditions, text = on_days(used, Order.placed_at), used.get("q")
        if "store" in used:
            conditions.append(Order.store_id == int(used["store"]))
        if used.get("trouble") == "lacking":
            conditions.append(Order.id.in_(select(Email.order_id).where(LACKS_DOCUMENTS)))
        elif used.get("trouble") == "matching":
            failed = select(Order.id).select_from(OrderEvent).join(Order, same_order(OrderEvent)).correlate(None)
            conditions.append(Order.id.in_(failed.where(failed_matching(clock.now() - ERRORS_SHOWN_FOR))))
        return log.orders_found_by(text, *conditions, most=MAX_ROWS + 1) if text else and_(true(), *conditions)
