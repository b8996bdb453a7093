"""Pauses a mailing that bounces or draws complaints too often, before the relay closes the shop's account for it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, exists, false, func, or_, select, text, update

from pm.accounts import audit
from pm.extensions.database import connection
from pm.extensions.reason import Reason, coded
from pm.outbox.models import IS_TROUBLED, Delivery, Email, Mailing
from pm.text import translatable


class Limit(NamedTuple):
    least: int  # fewer say nothing about the rest
    one_in: int  # of the emails sent
    reason: Reason


# Amazon SES reviews an account at 5% of bounces, and Gmail's limit for complaints is 0.3%.
LIMITS = {
    Delivery.BOUNCED: Limit(10, 20, coded("many_bounces", "The mailing is paused, since many of its emails bounced")),
    Delivery.COMPLAINED: Limit(
        3, 333, coded("many_complaints", "The mailing is paused, since several buyers marked its email as spam")
    ),
}
IS_PAUSED = Mailing.pause_reason.is_not(None) & Mailing.stopped_at.is_(None)
_HAS_MORE_TO_SEND = or_(
    Mailing.in_progress, exists().where(Email.mailing_id == Mailing.id, Email.finished_at.is_(None))
)
# An email that an admin resends, perhaps to a corrected address, goes in spite of the pause.
NOT_PAUSED = or_(Email.mailing_id.is_(None), Email.forced, Email.mailing_id.not_in(select(Mailing.id).where(IS_PAUSED)))


def pause_if_rate_is_high(mailing_id: int) -> None:
    """Judges the emails that were sent since an admin last resumed it."""
    running = (Mailing.id == mailing_id, Mailing.pause_reason.is_(None), Mailing.stopped_at.is_(None))
    mailing = connection().execute(select(Mailing).where(*running)).first()
    if not mailing or not (reason := _reason_to_pause(mailing)):
        return
    pause = update(Mailing).where(*running, _HAS_MORE_TO_SEND).values(pause_reason=reason)
    if connection().execute(pause).rowcount:
        audit.record_for("system", translatable("paused"), "mailings", f"#{mailing.id} {mailing.rule_name}")


def paused_mailings() -> Sequence[Any]:
    paused = select(Mailing.id, Mailing.pause_reason).where(IS_PAUSED, _HAS_MORE_TO_SEND)
    return connection().execute(paused.order_by(Mailing.id)).all()


def held_by_a_pause() -> ColumnElement[bool]:
    """Names no column while nothing is paused, so that a count of the queue needs its index alone."""
    return ~NOT_PAUSED if paused_mailings() else false()


def mailing_hold(email: Any) -> Reason | None:
    if not email.mailing_id or email.forced:
        return None
    return connection().scalar(select(Mailing.pause_reason).where(Mailing.id == email.mailing_id, IS_PAUSED))


def _reason_to_pause(mailing: Any) -> Reason | None:
    sent = [Email.mailing_id == mailing.id, Email.sent_at.is_not(None)]
    if mailing.resumed_at:
        sent.append(Email.sent_at > mailing.resumed_at)
    troubled = select(Email.delivery, func.count()).where(*sent, text(IS_TROUBLED)).group_by(Email.delivery)
    for delivery, count in connection().execute(troubled).all():
        limit = LIMITS[Delivery(delivery or "")]
        # Looks no further than it must, since a mailing may have a million emails.
        enough_others = select(Email.id).where(*sent).offset(count * limit.one_in).limit(1)
        if count >= limit.least and not connection().scalar(enough_others):
            return limit.reason
    return None
