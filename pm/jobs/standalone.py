"""Calls the job functions from two loops of its own, for `pm up` on a machine without Redis."""

import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from threading import Thread

from flask import Flask

from pm import clock
from pm.health.job_runs import last_runs
from pm.jobs import tasks
from pm.jobs.background_tasks import BACKGROUND_TASKS
from pm.jobs.clock_steps import follow_clock
from pm.jobs.scheduler import PRUNE_HOUR, PRUNE_MINUTE, STEP_LOCK_SECONDS, TICK_SECONDS
from pm.jobs.tasks import JobFailed, stopping
from pm.outbox.protocol.claiming import anything_to_do

logger = logging.getLogger("pm.jobs")
_resting_until: dict[tuple[object, ...], float] = {}  # jobs that have failed


def start_loops(app: Flask) -> list[Thread]:
    threads = [Thread(target=_repeat, args=(app, tick)) for tick in (send_tick, task_tick)]
    for thread in threads:
        thread.start()
    return threads


def send_tick() -> None:
    follow_clock()
    last = last_runs().get("send")
    if not last or last < clock.now() - timedelta(minutes=1) or anything_to_do():
        tasks.send()


def task_tick() -> None:
    last = last_runs().get("prune")
    if not last or last < _last_prune_time():
        _try(tasks.prune)
    for name, task in BACKGROUND_TASKS.items():
        for row_id in list(task.due()):
            _try(tasks.task, name, row_id)


def _try(job: Callable[..., object], *arguments: object) -> None:
    """Runs a job. One that fails has logged why, and is skipped for a while so that the others go on."""
    if time.monotonic() >= _resting_until.get((job, *arguments), 0):
        try:
            job(*arguments)
        except JobFailed:
            _resting_until[job, *arguments] = time.monotonic() + STEP_LOCK_SECONDS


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
