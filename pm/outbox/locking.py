"""Locks emails, always in the order of their ids."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Executable, select

from pm.extensions.database import connection
from pm.outbox.models import Email


def locked_in_order(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """By id, as senders lock them. PostgreSQL checks the conditions anew for a row that it had to wait for."""
    chosen = select(Email.id).where(*conditions).correlate(None)
    return Email.id.in_(chosen.order_by(Email.id).with_for_update(key_share=True))


def read_locked(query: Executable, parameters: Mapping[str, Any] | None = None) -> Sequence[Any]:
    """Runs a query that locks emails, again and again until it has held every one of them from its start.

    A statement that waits for a sender's commit sees the email's new row, but not its receipt or its follow-ups.
    """
    held: set[int] = set()
    while True:
        emails = connection().execute(query, parameters).all()
        if held.issuperset(ids := [email.id for email in emails]):
            return emails
        held.update(ids)
