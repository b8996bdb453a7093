from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Executable

from pm.extensions.database import connection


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
