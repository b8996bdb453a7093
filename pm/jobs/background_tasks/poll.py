"""Asks each polled source for what has changed."""

from functools import partial

from pm.intake.polling import schedule
from pm.intake.polling.models import Purpose

due = partial(schedule.due, Purpose.CHANGES)
step = partial(schedule.step, purpose=Purpose.CHANGES)
