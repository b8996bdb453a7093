"""Tells the webhooks what became of emails. While none asks for that, it reads no email."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import select

from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.outbox.history.log import ROWS, as_entry
from pm.outbox.models import Email
from pm.webhooks.queue import Announcement, announce, wanted_events

_EMAILS = ROWS.where(one_of(Email.id, "ids")).order_by(Email.id)
_DELIVERIES = select(Email.id, Email.delivery).where(one_of(Email.id, "ids"))


def announce_changes(changed: Iterable[Sequence[Any]]) -> None:
    """Each row starts with an email's id, and its new status or delivery."""
    if types := {row[0]: type for row in changed if (type := f"email.{row[1]}") in wanted_events()}:
        emails = connection().execute(_EMAILS, {"ids": list(types)}).all()
        announce(Announcement(types[each.id], as_entry(each), each.recipient, each.order_id) for each in emails)


def announced_deliveries(ids: Collection[int]) -> dict[int, str | None]:
    """Read before a change, since a second report may bring only a fuller reply, which is no news."""
    return dict(connection().execute(_DELIVERIES, {"ids": list(ids)}).all()) if wanted_events() else {}
