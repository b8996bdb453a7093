"""Finds the equivalents of a mailing's email: the same rule's message to the same buyer in the same store."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, and_, case, exists, or_, select
from sqlalchemy.orm import aliased

from pm.extensions.database import connection
from pm.outbox.models import REMINDER, Attempt, Delivery, Email, Mailing, Result

ACCEPTED = (Result.ACCEPTED,)
DOUBTED = (Result.DOUBTFUL, Result.INTERRUPTED)
BOUNCED = (Delivery.BOUNCED,)
# A report overrules the result. As an expression, it also keeps the planner off the index of results, which it would
# walk for each email.
_ENDING = case(
    (Attempt.delivery == Delivery.BOUNCED, Delivery.BOUNCED.value),
    (Attempt.delivery.in_((Delivery.DELIVERED, Delivery.COMPLAINED)), Result.ACCEPTED.value),
    else_=Attempt.result,
)

Other = aliased(Email, name="other_email")  # names the other email in the conditions that the functions below take


def attempted(email: Any, results: tuple[str, ...], *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Whether an attempt that Test Mode did not divert ended with one of these results."""
    ended = (Attempt.email_id == email.id, _ENDING.in_(results), Attempt.diverted_to.is_(None))
    return exists().where(*ended, *conditions).correlate_except(Attempt)


def buyer_has_email(
    rule_id: Any, store_id: Any, address: Any, order_id: Any, *conditions: ColumnElement[bool]
) -> ColumnElement[bool]:
    """A buyer is known by their address and by their order, since an email's address may have been corrected."""
    # `+ 0` keeps the planner off the indexes of the rule and the store, which hold far more rows for each key.
    emails = exists().where(Other.rule_id + 0 == rule_id, Other.store_id + 0 == store_id, *conditions)
    emails = emails.correlate_except(Other)
    return or_(
        and_(address != "", emails.where(Other.recipient_key == address)), emails.where(Other.order_id == order_id)
    )


def has_other(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    buyer = (Email.rule_id, Email.store_id, Email.recipient_key, Email.order_id)
    return buyer_has_email(*buyer, Other.id != Email.id, *conditions)


def has_equivalent(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """For a revised file, only the email of another mailing for that document is equivalent."""
    theirs, ours = aliased(Mailing), aliased(Mailing)
    same_document = or_(theirs.document.is_(None), theirs.document == ours.document)
    brings_it = exists().where(
        ours.id == Email.mailing_id, theirs.id == Other.mailing_id, theirs.outdated, same_document
    )
    return has_other(or_(~_for_a_revision(), brings_it.correlate_except(ours, theirs)), *conditions)


def equivalent_attempted(results: tuple[str, ...]) -> ColumnElement[bool]:
    # What went before a revision's email was queued carried an older file, and a reminder is meant to come again.
    is_first = and_(~_for_a_revision(), Email.trigger.is_distinct_from(REMINDER))
    return has_equivalent(attempted(Other, results, or_(is_first, Attempt.at >= Email.created_at)))


def superseded_among(ids: Collection[int]) -> set[int]:
    """The mailings' emails that never went, and whose buyer has had the message through another email."""
    if not ids:
        return set()
    went = ACCEPTED + DOUBTED
    unsent = select(Email.id).where(Email.id.in_(ids), Email.bulk, ~Email.corrected, ~attempted(Email, went))
    return set(connection().scalars(unsent.where(equivalent_attempted(went))))


def _for_a_revision() -> ColumnElement[bool]:
    mailing = aliased(Mailing)
    return exists().where(mailing.id == Email.mailing_id, mailing.outdated).correlate_except(mailing)
