from sqlalchemy import ColumnElement, update

from pm import clock
from pm.extensions.database import changed_rows
from pm.outbox.models import IS_PENDING, UNCLAIMED, Email, Status


def cancel(which: ColumnElement[bool], reason: str) -> int:
    """Stops those of these emails that are Pending and not handed over. A claim on them is void from then on."""
    statement = update(Email).where(which, IS_PENDING, Email.marked_at.is_(None))
    return changed_rows(statement.values(status=Status.CANCELLED, error=reason, finished_at=clock.now(), **UNCLAIMED))
