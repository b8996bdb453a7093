"""Orders' emails that Test Mode kept from their buyers."""

from sqlalchemy import ColumnElement, and_, exists

from pm.orders.models import Order, same_order
from pm.outbox.history.models import LedgerEntry
from pm.outbox.models import Email, Status
from pm.outbox.protocol.holds import diversion
from pm.stores.lookup import stores_by_id
from pm.stores.settings import settings


def owed_after_test_mode() -> ColumnElement[bool]:
    """Selects the diverted emails that their buyer has never had, in the stores whose Test Mode is off now."""
    live = [store_id for store_id in stores_by_id() if not (settings(store_id).test_mode or diversion(store_id))]
    received = exists().where(
        Order.id == Email.order_id,
        same_order(LedgerEntry),
        LedgerEntry.rule_id == Email.rule_id,
        LedgerEntry.receipts > 0,
    )
    finished = Email.status.in_((Status.SENT, Status.FAILED))
    # `is_(True)` keeps the database on the small index of diverted emails.
    others = and_(finished, ~Email.bulk, Email.store_id.in_(live)).is_(True)
    return and_(Email.diverted_to.is_not(None), others, ~received)
