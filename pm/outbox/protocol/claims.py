"""A worker's claim on an email: a token that every later step checks, and a lease that the worker must renew."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, and_, exists, or_, select, update

from pm.environment import environment
from pm.extensions.bulk import rows_parameter, run_with_rows
from pm.extensions.database import cached_statement, connection, database_time, execute_counting_rows, lock
from pm.extensions.paging import grouped
from pm.extensions.reason import Reason
from pm.orders.items import Item
from pm.orders.models import Order, OrderState
from pm.outbox.models import IS_PENDING, UNCLAIMED, Email
from pm.outbox.protocol import rate_limit
from pm.outbox.restores.pause import count_send
from pm.rules.models import Rule
from pm.stores.lookup import buyer_key
from pm.stores.models import Store


@dataclass(frozen=True, eq=False)
class Claim:
    """An email as it stood when it was claimed."""

    token: str
    buyer_key: str
    id: int
    rule_id: int
    rule_name: str
    order_id: int
    store_id: int
    mailing_id: int | None
    bulk: bool
    forced: bool
    trigger: str | None
    event_ref: str | None
    items: list[Item]
    recipient: str
    attempts: int
    expired_leases: int
    created_at: datetime

    @property
    def order_ids(self) -> set[int]:
        """A mailing's email covers several orders."""
        return {item["order_id"] for item in self.items}


CLAIMED_COLUMNS = [each.name for each in fields(Claim)[2:]]  # all but the token and the buyer's key


@dataclass(frozen=True)
class HandOff:
    claim: Claim
    diverted_to: str | None = None  # by Test Mode
    proofs: Sequence[Mapping[str, Any]] = ()  # what its arrival would prove


def as_claims(emails: Iterable[Any]) -> list[Claim]:
    """Describes emails that nobody has claimed, so that a page can put them through the sender's checks."""
    return [Claim("", buyer_key(each.recipient), *(getattr(each, name) for name in CLAIMED_COLUMNS)) for each in emails]


def lease_end(now: datetime) -> datetime:
    return now + timedelta(seconds=environment().lease_seconds)


def lock_emails(claims: Iterable[Claim]) -> dict[int, Row[*tuple[Any, ...]]]:
    """Returns their current rows. Whoever changes several emails locks them in this order, against deadlocks."""
    lock(())
    return {email.id: email for email in run_with_rows(_lock(), [{"id": claim.id} for claim in claims]).all()}


def mark(hand_offs: Sequence[HandOff], now: datetime) -> set[Claim]:
    """Transmit only what this returns, after the commit."""
    claims = {(each.claim.id, each.claim.token): each.claim for each in hand_offs}
    rows = [
        {
            "id": each.claim.id,
            "token": each.claim.token,
            "marked_at": now,
            "diverted_to": each.diverted_to,
            "unconfirmed_proofs": each.proofs or None,
        }
        for each in hand_offs
    ]
    marked = {claims[row.id, row.token] for row in run_with_rows(_mark(), rows).all()} if rows else set()
    if marked:
        count_send()
    return marked


def renew(claims: Sequence[Claim]) -> None:
    lock_emails(claims)
    until = lease_end(database_time())
    for _, _, held in _groups(claims):
        connection().execute(update(Email).where(held, IS_PENDING).values(lease_until=until))


def release(claims: Sequence[Claim], until: datetime | None = None, error: Reason | None = None) -> None:
    """Releases emails that were not transmitted, and refunds their share of the rate limit."""
    changes = {name: value for name, value in (("scheduled_at", until), ("error", error)) if value}
    for token, bulk, held in _groups(claims):
        released = execute_counting_rows(update(Email).where(held, IS_PENDING).values(**UNCLAIMED, **changes))
        rate_limit.refund(token, bulk, released)


@cached_statement
def _lock() -> Executable:
    # Given a list, PostgreSQL would plan this anew for each commit.
    emails = select(Email.id, Email.recipient, Email.token, Email.lease_until, Email.early_reports)
    emails = emails.where(Email.id.in_(select(rows_parameter(Email.id).c.id)))
    return emails.order_by(Email.id).with_for_update(key_share=True)


@cached_statement
def _mark() -> Executable:
    changed = (Email.marked_at, Email.diverted_to, Email.unconfirmed_proofs)
    given = rows_parameter(Email.id, Email.token, *changed).c
    return (
        update(Email)
        .where(
            Email.id == given.id,
            Email.token == given.token,
            exists().where(Rule.id == Email.rule_id),
            exists().where(Store.id == Email.store_id),
            or_(Email.bulk, exists().where(Order.id == Email.order_id, Order.state == OrderState.OPEN)),
        )
        .values({column: given[column.name] for column in changed})
        .returning(Email.id, Email.token)
    )


def _groups(claims: Iterable[Claim]) -> Iterable[tuple[str, bool, ColumnElement[bool]]]:
    ids = grouped(((claim.token, claim.bulk), claim.id) for claim in claims)
    return ((token, bulk, and_(Email.id.in_(group), Email.token == token)) for (token, bulk), group in ids.items())
