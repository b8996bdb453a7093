from sqlalchemy import ColumnElement, and_, select

from pm.extensions.database import connection
from pm.extensions.paging import CHUNK, ids_to_change, in_chunks
from pm.extensions.reason import Reason
from pm.outbox.locking import locked_in_order
from pm.outbox.models import IS_PENDING, Email, Status
from pm.outbox.transitions import set_status


def cancel(which: ColumnElement[bool], reason: Reason) -> int:
    """Cancels the selected emails that are Pending and not handed over, and voids any claim on them."""
    waiting = locked_in_order(which, IS_PENDING, Email.marked_at.is_(None))
    return len(set_status(Status.CANCELLED, waiting, error=reason))


def cancel_many(which: ColumnElement[bool], reason: Reason) -> int:
    """Like `cancel`. If there are many, it commits the caller's work first, and then each chunk."""
    waiting = select(Email.id).where(which, IS_PENDING)
    if connection().scalar(waiting.offset(CHUNK).limit(1)) is None:
        return cancel(which, reason)
    chunks = ids_to_change(in_chunks(waiting, Email.id))
    return sum(cancel(and_(Email.id.in_(ids), which.is_(True)), reason) for ids in chunks)
