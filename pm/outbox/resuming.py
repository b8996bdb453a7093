"""Ends the pause after a restore or a move."""

import logging
from datetime import datetime, timedelta
from typing import NamedTuple

from flask_babel import gettext as _
from sqlalchemy import case, func, select

from pm.accounts import audit
from pm.errors import UserError
from pm.extensions.database import connection, database_time, db
from pm.extensions.paging import chunks
from pm.outbox.models import IS_PENDING, Email, Mailing
from pm.outbox.pause import current_pause, end_pause
from pm.outbox.restore_models import Restore
from pm.outbox.restores import fail_in_doubt, may_have_gone
from pm.text import translatable

logger = logging.getLogger("pm.sending")

CLOCKS_DIFFER_BY = timedelta(minutes=5)


class Forecast(NamedTuple):
    in_doubt: int
    going_on: int
    mailings: int  # were being queued, so their remaining buyers will be in doubt too


def checked_until(until: datetime | None) -> datetime:
    """By default, when the pause began; without a pause, now."""
    now = database_time()
    if until and until > now + CLOCKS_DIFFER_BY:
        raise UserError(_("Give a time that has passed. If the original still runs, stop it first."), "until")
    return min(until or (pause.since if (pause := current_pause()) else now), now)


def forecast(until: datetime) -> Forecast:
    counts = select(func.count(), func.count(case((may_have_gone(until), 1)))).select_from(Email).where(IS_PENDING)
    pending, in_doubt = connection().execute(counts).one()
    queueing = select(func.count()).where(
        Mailing.in_progress, Mailing.confirmed_at <= until, Mailing.stopped_at.is_(None)
    )
    return Forecast(in_doubt, pending - in_doubt, connection().execute(queueing).scalar_one())


def resume_moved() -> None:
    """Commits."""
    end_pause()
    audit.record(translatable("resumed after a move"), "emails")
    db.session.commit()
    logger.info("Sending goes on after a move")


def resume_restored(until: datetime) -> int:
    """Gives the number of emails that it failed. Commits in steps, so that no order waits. The pause ends last."""
    db.session.add(Restore(until=until))
    db.session.commit()
    failed = 0
    for ids in chunks(connection().scalars(select(Email.id).where(IS_PENDING).order_by(Email.id)).all()):
        failed += fail_in_doubt(Email.id.in_(ids), until)
        db.session.commit()
    end_pause()
    audit.record(translatable("resumed after a restore"), "emails", original_ran_until=until, in_doubt=failed)
    db.session.commit()
    logger.info("Sending goes on after a restore. Emails that may have been delivered: %s", failed)
    return failed
