"""What ending the pause after a restore or a move would do."""

from datetime import datetime, timedelta
from typing import NamedTuple

from flask_babel import gettext as _
from sqlalchemy import case, func, select

from pm.errors import UserError
from pm.extensions.database import connection, database_time
from pm.outbox.models import IS_PENDING, Email, Mailing
from pm.outbox.restores.doubts import may_have_gone
from pm.outbox.restores.pause import current_pause

CLOCKS_DIFFER_BY = timedelta(minutes=5)


class Forecast(NamedTuple):
    in_doubt: int
    going_on: int
    mailings: int  # were being queued, so their remaining buyers will be in doubt too


def checked_until(until: datetime | None) -> datetime:
    """By default, when the pause began; without a pause, now."""
    now = database_time()
    if until and until > now + CLOCKS_DIFFER_BY:
        raise UserError(
            _("Enter a time that has passed. If the original installation is still running, stop it first."), "until"
        )
    return min(until or (pause.since if (pause := current_pause()) else now), now)


def forecast(until: datetime) -> Forecast:
    counts = select(func.count(), func.count(case((may_have_gone(until), 1)))).select_from(Email).where(IS_PENDING)
    pending, in_doubt = connection().execute(counts).one()
    queueing = select(func.count()).where(
        Mailing.in_progress, Mailing.confirmed_at <= until, Mailing.stopped_at.is_(None)
    )
    return Forecast(in_doubt, pending - in_doubt, connection().execute(queueing).scalar_one())
