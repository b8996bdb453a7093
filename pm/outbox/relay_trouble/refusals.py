"""Tracks refused emails while it is unclear whether the email or the mail server is at fault.

An acceptance of another email settles that: the server works, so what it still refuses is at fault itself.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, and_, delete, exists, func, or_, select, tuple_, update
from sqlalchemy.orm import aliased

from pm.extensions.bulk import one_of
from pm.extensions.database import connection, database_time, lock, replacing
from pm.extensions.reason import Reason
from pm.outbox import reasons
from pm.outbox.locking import locked_in_order
from pm.outbox.models import IS_PENDING, Email, Status
from pm.outbox.protocol.claims import Claim
from pm.outbox.relay_trouble import outages
from pm.outbox.relay_trouble.models import Outage, Refusal
from pm.outbox.suppression import Suppression
from pm.outbox.transitions import set_status
from pm.stores import mail_server

SUSPICIOUS_REFUSALS = 20  # of different recipients in a row
MAX_ROUNDS = 10

_OF_EMAILS = select(Refusal).where(one_of(Refusal.email_id, "ids"))
_ANY_TROUBLE = select(or_(select(Refusal.email_id).exists(), select(Outage.id).exists()))


@dataclass(frozen=True)
class RefusalHistory:
    """An email's earlier refusals, which decide whether the next one is blamed on the email."""

    rounds: int = 0  # times that it was turned away, and another email was accepted afterwards
    unsettled: bool = False  # it was turned away, and nothing has been accepted since
    outage: Reason | None = None  # the error of the one that is going on

    @property
    def at_fault(self) -> bool:
        return self.rounds >= MAX_ROUNDS

    @property
    def delay(self) -> timedelta:
        """Keeps an email that is turned away again and again from pausing the others each time."""
        return timedelta(seconds=30 * 2**self.rounds if self.rounds else 0)


def histories(claims: Sequence[Claim]) -> dict[int, RefusalHistory]:
    rows = connection().execute(_OF_EMAILS, {"ids": [claim.id for claim in claims]})
    known = {row.email_id: (row.rounds, not row.settled) for row in rows}
    errors = {id: outage.error for id, outage in outages.by_server().items()}
    return {
        claim.id: RefusalHistory(*known.get(claim.id, (0, False)), errors.get(mail_server.server_id(claim.store_id)))
        for claim in claims
    }


def note(ids: Collection[int], server_id: int, mailbox: bool) -> None:
    lock(["refusals"])
    now = database_time()
    for id in connection().scalars(select(Email.id).where(Email.id.in_(ids))).all():
        row = {"email_id": id, "server_id": server_id, "at": now, "mailbox": mailbox, "settled": False, "rounds": 0}
        connection().execute(replacing(Refusal, "email_id", keep=("rounds",)), row)


def note_refused_mailboxes(ids: Collection[int], server_id: int) -> None:
    """Leaves out those refused for the second time, with an acceptance in between: they are gone for sure."""
    lock(["refusals"])
    confirmed = delete(Refusal).where(Refusal.email_id.in_(ids), Refusal.mailbox, Refusal.settled)
    note(set(ids) - set(connection().scalars(confirmed.returning(Refusal.email_id))), server_id, mailbox=True)


def note_refused_messages(ids: Collection[int], server_id: int) -> None:
    """Leaves out those that were turned away before an acceptance too: they say nothing about the server."""
    lock(["refusals"])
    confirmed = select(Refusal.email_id).where(Refusal.email_id.in_(ids), Refusal.settled)
    note(set(ids) - set(connection().scalars(confirmed)), server_id, mailbox=False)


def refusals_are_suspicious(server_id: int) -> bool:
    """Whether many recipients were refused in a row. Not if all share a domain, since a company may have closed."""
    refused = select(Email.recipient_key).join(Refusal, Refusal.email_id == Email.id)
    refused = refused.where(_unsettled(server_id), Email.recipient_key != "").group_by(Email.recipient_key)
    latest = connection().scalars(refused.order_by(func.max(Refusal.at).desc()).limit(SUSPICIOUS_REFUSALS)).all()
    return len(latest) == SUSPICIOUS_REFUSALS and len({address.rpartition("@")[2] for address in latest}) > 1


def take_back_refusals(server_id: int) -> int:
    """Makes the refused emails Pending again, lifts the suppressions that they caused, and returns their number."""
    failed = and_(
        Email.id.in_(select(Refusal.email_id).where(_unsettled(server_id))),
        Email.status == Status.FAILED,
        or_(*map(Email.error.is_a, (reasons.MAILBOX_REFUSED, reasons.REFUSED, reasons.CONNECTION_LOST))),
        Email.recipient != "",
    )
    for email in connection().execute(select(Email.recipient_key, Email.error, Email.finished_at).where(failed)).all():
        lifted = delete(Suppression).filter_by(address=email.recipient_key, store_id=None, reason=email.error)
        connection().execute(lifted)
        cancelled = locked_in_order(
            Email.recipient_key == email.recipient_key,
            Email.status == Status.CANCELLED,
            Email.error == reasons.SUPPRESSED.with_detail(email.error),
            Email.finished_at >= email.finished_at,
        )
        set_status(Status.PENDING, cancelled, error=None)
    return len(set_status(Status.PENDING, locked_in_order(failed), attempts=Email.attempts - 1))


def settle(accepted: Sequence[Claim], server_id: int) -> None:
    """Call it for every acceptance. While all is well, it is one query."""
    if not connection().scalar(_ANY_TROUBLE):
        return
    concerned = or_(_unsettled(server_id), Refusal.email_id.in_([claim.id for claim in accepted]))
    if not connection().scalar(select(or_(exists().where(concerned), exists().where(Outage.id == server_id)))):
        return
    lock(["refusals"])
    finished = ~exists().where(Email.id == Refusal.email_id, IS_PENDING)
    connection().execute(delete(Refusal).where(or_(concerned, Refusal.server_id == server_id), finished))
    connection().execute(update(Refusal).where(_unsettled(server_id)).values(settled=True, rounds=Refusal.rounds + 1))
    outages.end_by_acceptance({claim.token for claim in accepted}, server_id)


def to_another_recipient() -> ColumnElement[bool]:
    """Selects the emails whose recipient has no refusal on record."""
    other = aliased(Email)
    turned_away = select(other.recipient_key).join(Refusal, Refusal.email_id == other.id)
    return Email.recipient_key.not_in(turned_away)


def of_another_rule_or_store() -> ColumnElement[bool]:
    """Selects the emails that differ in text or sender from those turned away since the last acceptance."""
    other = aliased(Email)
    turned_away = select(other.store_id, other.rule_id).join(Refusal, Refusal.email_id == other.id)
    return tuple_(Email.store_id, Email.rule_id).not_in(turned_away.where(~Refusal.settled))


def last_refusal() -> ColumnElement[datetime]:
    """To sort emails by, so that they take turns as the probe."""
    return func.coalesce(select(Refusal.at).where(Refusal.email_id == Email.id).scalar_subquery(), Email.created_at)


def _unsettled(server_id: int) -> ColumnElement[bool]:
    return and_(Refusal.server_id == server_id, ~Refusal.settled)
