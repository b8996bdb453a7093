"""Loads a polled source's past orders."""

from functools import partial

from pm.intake.polling import schedule
from pm.intake.polling.models import Purpose

due = partial(schedule.due, Purpose.HISTORY)
step = partial(schedule.step, purpose=Purpose.HISTORY)
