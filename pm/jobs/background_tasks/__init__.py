"""Long work, done in steps. Each piece of it is a row with a cursor, and a job commits one step."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from pm.feedback.mailboxes import polling as mailboxes
from pm.health.daily_report import due_day, send_daily_report
from pm.intake.polling import schedule
from pm.intake.polling.models import Purpose
from pm.jobs.background_tasks import loads, webhooks
from pm.mailings import queueing
from pm.recalls import background as recalls
from pm.sending import password_mail


class BackgroundTask(NamedTuple):
    due: Callable[[], Iterable[int]]  # the ids of the rows that need a step now; called in each tick, so cheap
    step: Callable[[int], object]  # commits about a second's work; safe to repeat, and to run twice at once


def _polling(purpose: Purpose) -> BackgroundTask:
    return BackgroundTask(partial(schedule.due, purpose), partial(schedule.step, purpose=purpose))


BACKGROUND_TASKS = {  # the names are labels of a metric, so alerts depend on them
    "digest": BackgroundTask(lambda: [day] if (day := due_day()) else [], send_daily_report),
    "history": _polling(Purpose.HISTORY),
    "loads": BackgroundTask(loads.due, loads.step),
    "mailboxes": BackgroundTask(mailboxes.due, mailboxes.step),
    "mailings": BackgroundTask(queueing.unfinished, partial(queueing.scan_for, seconds=1)),
    "passwords": BackgroundTask(password_mail.due, password_mail.step),
    "poll": _polling(Purpose.CHANGES),
    "products": _polling(Purpose.PRODUCTS),
    "recalls": BackgroundTask(recalls.due, recalls.step),
    "webhooks": BackgroundTask(webhooks.due, webhooks.step),
}
