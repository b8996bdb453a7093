"""The only module that inserts an email or writes its status or its delivery.

Each function writes the emails in one statement, and does what must follow from that in the same transaction.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Executable, case, func, or_, true, update

from pm import clock
from pm.extensions.bulk import Insertion, insert_rows, rows_parameter, run_with_rows
from pm.extensions.database import cached_statement, connection
from pm.outbox.announcing import announce_changes, announced_deliveries
from pm.outbox.figures.counting import Count, add_counts, count_rows
from pm.outbox.figures.models import Figure, RuleCount
from pm.outbox.models import UNCLAIMED, Email, Status

_RECOUNT = {"recount": case((Email.recount.is_not(None), true()))}  # tells the email's recall, if it has one


def create(rows: Sequence[Mapping[str, Any]]) -> Sequence[Any]:
    """Skips an email that exists already: for the same rule and order or, in a mailing, the same store and buyer."""
    if not rows:
        return ()
    expected = [Count(row["rule_id"], Figure.MATCHED, row["created_at"]) for row in rows]
    counts = Insertion(RuleCount, count_rows(expected))
    created = insert_rows(Email, rows, returning=("id", "status", "rule_id", "created_at"), along=[counts]).all()
    if len(created) < len(rows):
        actual = [Count(email.rule_id, Figure.MATCHED, email.created_at) for email in created]
        add_counts([*actual, *(each._replace(change=-1) for each in expected)])
    announce_changes(created)  # an email can be Failed or Cancelled from the start
    return created


def set_status(status: Status, which: ColumnElement[bool], *returning: Any, **values: Any) -> Sequence[Any]:
    """Also sets or clears `finished_at`, and ends any claim. `values` add to that, or override it."""
    implied = {"finished_at": None if status == Status.PENDING else clock.now(), **UNCLAIMED, **_RECOUNT}
    if status == Status.PENDING:  # it will go anew, and only its history keeps what was reported
        implied |= {"delivery": None, "delivery_reply": None}
    statement = update(Email).where(which).values(status=status, **(implied | values))
    changed = connection().execute(statement.returning(Email.id, Email.status, *returning)).all()
    announce_changes(changed)
    return changed


def end_claims(rows: Sequence[Mapping[str, Any]]) -> None:
    """Writes each email's own outcome, provided that the email still has the token of that claim."""
    announce_changes(run_with_rows(_end_claims(), rows).all())


def set_delivery(rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row has `id`, `delivery` and `delivery_reply`. An email that has these values already is not written."""
    if rows:
        before = announced_deliveries([row["id"] for row in rows])
        changed = run_with_rows(_set_delivery(), rows).all()
        announce_changes(email for email in changed if email.delivery != before.get(email.id))


def note_earlier_attempts(ids: Sequence[int]) -> None:
    """For a report on an attempt that is not the latest. It changes no delivery, but may change who was reached."""
    if ids:
        connection().execute(update(Email).where(Email.id.in_(ids)).values(_RECOUNT))


@cached_statement
def _set_delivery() -> Executable:
    given = rows_parameter(Email.id, Email.delivery, Email.delivery_reply).c
    values = {column: given[column.name] for column in (Email.delivery, Email.delivery_reply)}
    differs = or_(*(column.is_distinct_from(value) for column, value in values.items()))
    statement = update(Email).where(Email.id == given.id, differs).values(values).values(_RECOUNT)
    return statement.returning(Email.id, Email.delivery)


@cached_statement
def _end_claims() -> Executable:
    changed = (Email.status, Email.attempts, Email.error, Email.note, Email.sent_at, Email.finished_at)
    given = rows_parameter(Email.id, Email.token, Email.scheduled_at, *changed).c
    return (
        update(Email)
        .where(Email.id == given.id, Email.token == given.token)
        .values({column: given[column.name] for column in changed})
        .values(expired_leases=0, scheduled_at=func.coalesce(given.scheduled_at, Email.scheduled_at), **UNCLAIMED)
        .values(_RECOUNT)
        .returning(Email.id, Email.status)
    )
