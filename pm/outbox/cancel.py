from sqlalchemy import ColumnElement, update

from pm import clock
from pm.extensions.database import changed_rows
from pm.outbox.models import IS_PENDING, UNCLAIMED, Email, Status, locked_in_order


def cancel(which: ColumnElement[bool], reason: str) -> int:
    """Stops those of these emails that are Pending and not handed over. A claim on them is void from then on."""
    statement = update(Email).where(locked_in_order(which, IS_PENDING, Email.marked_at.is_(None)))
    return changed_rows(statement.values(status=Status.CANCELLED, error=reason, finished_at=clock.now(), **UNCLAIMED))


def reinstate(order_ids: list[int], reason: str) -> None:
    """Lets these orders' emails wait again, if they were cancelled for a reason that has ceased to hold."""
    if order_ids:
        statement = update(Email).filter_by(status=Status.CANCELLED, error=reason).where(Email.order_id.in_(order_ids))
        changed_rows(statement.values(status=Status.PENDING, error=None, finished_at=None))
