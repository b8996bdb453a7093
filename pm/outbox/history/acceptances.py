"""The times that the mail server accepted an email. Resend resets an email's status, but its attempts stay."""

from datetime import datetime

from sqlalchemy import ColumnElement, and_, func, select

from pm.outbox.models import Attempt, Delivery, Email, Result

IS_ACCEPTED = Attempt.result == Result.ACCEPTED
IS_SETTLED = Attempt.delivery != Delivery.DELAYED.value  # a report has shown that it was accepted
_STANDS = Attempt.delivery.is_distinct_from(Delivery.BOUNCED.value)
# A column for a query of emails: when one was last accepted for the buyer, and did not bounce.
LAST_ACCEPTED_AT = (
    select(func.max(Attempt.at).filter(IS_ACCEPTED, Attempt.diverted_to.is_(None), _STANDS))
    .where(Attempt.email_id == Email.id)
    .scalar_subquery()
    .label("last_accepted_at")
)


def accepted_between(start: datetime, end: datetime) -> ColumnElement[bool]:
    return and_(IS_ACCEPTED, Attempt.at >= start, Attempt.at < end)
