"""Calls the job functions from two loops of its own, for `pm up` on a machine without Redis."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from threading import Thread

from flask import Flask

from pm import clock
from pm.jobs import tasks
from pm.jobs.chores import chores
from pm.jobs.scheduler import PRUNE_HOUR, PRUNE_MINUTE, TICK_SECONDS
from pm.jobs.tasks import JobFailed, stopping
from pm.outbox.claiming import anything_to_do
from pm.upkeep.job_runs import last_runs

logger = logging.getLogger("pm.jobs")


def start_loops(app: Flask) -> list[Thread]:
    threads = [Thread(target=_repeat, args=(app, tick)) for tick in (send_tick, chore_tick)]
    for thread in threads:
        thread.start()
    return threads


def send_tick() -> None:
    last = last_runs().get("send")
    if not last or last < clock.now() - timedelta(minutes=1) or anything_to_do():
        tasks.send()


def chore_tick() -> None:
    last = last_runs().get("prune")
    if not last or last < _last_prune_time():
        tasks.prune()
    for name, chore in chores().items():
        for row_id in list(chore.due()):
            with suppress(JobFailed):  # logged, and no reason to keep the others waiting
                tasks.chore(name, row_id)


def _last_prune_time() -> datetime:
    now = clock.now().astimezone()
    today = now.replace(hour=PRUNE_HOUR, minute=PRUNE_MINUTE, second=0, microsecond=0)
    return today if today <= now else today - timedelta(days=1)


def _repeat(app: Flask, tick: Callable[[], None]) -> None:
    while not stopping.is_set():
        try:
            with app.app_context():
                tick()
        except Exception as error:
            logger.warning("Trying again in 5 seconds: %s", str(error).partition("\n")[0])
            stopping.wait(5)
        stopping.wait(TICK_SECONDS)
