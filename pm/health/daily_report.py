"""Sends the owner's daily report: at most once a day, however many workers there are."""

import logging
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from flask_babel import force_locale
from sqlalchemy import delete, func, select, update

from pm import clock
from pm.accounts.models import User
from pm.addresses import address_key
from pm.extensions.database import connection, db, upsert
from pm.health.daily_report_text import report_on
from pm.health.models import DailyReport
from pm.outbox.restores.pause import is_paused
from pm.sending.staff_mail import mail_staff
from pm.sending.transport import InDoubt, NotSent, Undeliverable
from pm.stores.lookup import store_named
from pm.stores.models import DEFAULT_STORE
from pm.stores.settings import settings
from pm.system.logs import without_addresses

logger = logging.getLogger("pm.jobs")

HOUR = 7  # in the default store's time zone
RETRY_AFTER = timedelta(minutes=15)
LOOKS_BACK_AT_MOST = timedelta(days=7)


def due_day() -> int | None:
    """Today's ordinal, if its report is still to be made."""
    if not settings().digest_recipient or is_paused():
        return None
    now = clock.now().astimezone(ZoneInfo(store_named(DEFAULT_STORE).timezone))
    if now.hour < HOUR:
        return None
    taken = connection().execute(select(DailyReport.retry_at).filter_by(day=now.toordinal())).first()
    return now.toordinal() if not taken or (taken.retry_at and taken.retry_at <= now) else None


def send_daily_report(day: int) -> None:
    """If the worker dies while sending, this day's report is lost, and the next one covers both days."""
    recipient, now = settings().digest_recipient, clock.now()
    if not recipient or not _take(day, now):
        return
    with force_locale(_language_of(recipient)):
        report = report_on(_covered_until(now), now)
    try:
        if report:
            mail_staff(report, recipient, "report")
    except (InDoubt, Undeliverable) as error:  # relays penalise a sender who keeps trying a mailbox that is gone
        logger.warning("The daily report is not sent again today. %s", without_addresses(str(error)))
    except NotSent as error:
        logger.warning("The daily report was not sent, and will be tried again. %s", without_addresses(str(error)))
        connection().execute(update(DailyReport).filter_by(day=day).values(retry_at=now + RETRY_AFTER))
    else:
        connection().execute(update(DailyReport).filter_by(day=day).values(covers_until=now))
        connection().execute(delete(DailyReport).where(DailyReport.day < day - LOOKS_BACK_AT_MOST.days))
    db.session.commit()


def _take(day: int, now: datetime) -> bool:
    # The row notes where the report begins, so that the next one covers this day even if the first is lost.
    insert = upsert(DailyReport).values(day=day, covers_until=_covered_until(now))
    again = insert.on_conflict_do_update(
        index_elements=["day"], set_={"retry_at": None}, where=DailyReport.retry_at <= now
    )
    taken = connection().execute(again.returning(DailyReport.day)).first()
    db.session.commit()
    return taken is not None


def _covered_until(now: datetime) -> datetime:
    last = connection().scalar(select(func.max(DailyReport.covers_until)))
    return max(last or now - timedelta(days=1), now - LOOKS_BACK_AT_MOST)


def _language_of(recipient: str) -> str:
    own = db.session.scalar(select(User.locale).filter_by(email=address_key(recipient)))
    return own or store_named(DEFAULT_STORE).locale
