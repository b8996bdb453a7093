"""Keeps the periodic jobs registered with rq-scheduler, and queues a job whenever the database has work for one."""

import logging
import time
import warnings
from collections.abc import Callable
from datetime import timedelta

import rq_scheduler
from redis import Redis, RedisError
from rq import Queue, Worker
from rq.job import Job
from rq.worker import WorkerStatus
from sqlalchemy.exc import SQLAlchemyError

from pm import clock
from pm.extensions.database import db
from pm.health.job_runs import note_run
from pm.jobs import tasks
from pm.jobs.background_tasks import BACKGROUND_TASKS
from pm.jobs.clock_steps import follow_clock
from pm.jobs.connection import redis_connection
from pm.jobs.signals import on_termination
from pm.jobs.tasks import SEND_QUEUE, TASK_QUEUE, TIMEOUT_SECONDS, stopping
from pm.outbox.protocol.claiming import anything_to_do

logger = logging.getLogger("pm.jobs")
warnings.filterwarnings("ignore", "Version 0.22.0\\+ of crontab")  # about how rq-scheduler calls it

TICK_SECONDS = 0.5
SCHEDULE_SECONDS = 30  # how often the periodic jobs are looked after; it divides a minute, so that they run on time
LOCK_SECONDS = 10
STEP_LOCK_SECONDS = 60  # a task whose worker died is taken up again after this
PRUNE_HOUR, PRUNE_MINUTE = 2, 45
SEND_JOB, PRUNE_JOB = "send-every-minute", "prune-daily"


class Scheduler(rq_scheduler.Scheduler):
    def __init__(self, connection: Redis) -> None:
        super().__init__(connection=connection, interval=1)
        self.sends, self.background_tasks = (Queue(name, connection=connection) for name in (SEND_QUEUE, TASK_QUEUE))
        self._last_period: float | None = None

    def tick(self) -> None:
        """Asks the database first, so that most ticks of an idle installation cost no Redis command."""
        follow_clock()
        period = clock.now().timestamp() // SCHEDULE_SECONDS
        if period != self._last_period and self._alone(self._restore_schedule, self.enqueue_jobs):
            self._last_period = period
        if anything_to_do():
            self._alone(self._queue_sends)
        self._queue_tasks()

    def enqueue_job(self, job: Job) -> None:
        # Without a worker, a periodic job would pile up.
        self.get_queue_for_job(job).remove(job)
        super().enqueue_job(job)

    def _alone(self, *steps: Callable[[], object]) -> bool:
        """Any number of schedulers may run. Returns False, and does nothing, while another one acts."""
        if not self._take(self.scheduler_lock_key, LOCK_SECONDS):
            return False
        try:
            for step in steps:
                step()
        finally:
            self.connection.delete(self.scheduler_lock_key)
        return True

    def _restore_schedule(self) -> None:
        if not self._is_due_within(SEND_JOB, timedelta(seconds=65)):
            # By interval, since a cron line goes by local time, and would skip an hour when summer time ends.
            first = clock.now() + timedelta(minutes=1)
            self.schedule(first, tasks.send, interval=60, id=SEND_JOB, queue_name=SEND_QUEUE, timeout=TIMEOUT_SECONDS)
        if not self._is_due_within(PRUNE_JOB, timedelta(hours=26)):
            self.cron(
                f"{PRUNE_MINUTE} {PRUNE_HOUR} * * *",
                tasks.prune,
                id=PRUNE_JOB,
                queue_name=TASK_QUEUE,
                timeout=TIMEOUT_SECONDS,
                use_local_timezone=True,
            )

    def _is_due_within(self, job_id: str, period: timedelta) -> bool:
        """False once Redis was emptied or the clock was put back."""
        at = self.connection.zscore(self.scheduled_jobs_key, job_id)
        return at is not None and at <= (clock.now() + period).timestamp() and Job.exists(job_id, self.connection)

    def _take(self, key: str, seconds: int) -> bool:
        """Takes a lock that runs out. Redis times it by the wall clock, so it would grow when that is put back."""
        taken = self.connection.set(key, 1, nx=True, ex=seconds)
        if not taken and self.connection.ttl(key) > seconds:
            self.connection.expire(key, seconds)
        return bool(taken)

    def _queue_sends(self) -> None:
        if not self.sends.count:
            idle = sum(worker.get_state() == WorkerStatus.IDLE for worker in Worker.all(queue=self.sends))
            for _ in range(max(1, idle)):
                tasks.enqueue(self.sends, tasks.send)

    def _queue_tasks(self) -> None:
        """Each step has a lock of its own."""
        due = [(name, row_id) for name, task in BACKGROUND_TASKS.items() for row_id in task.due()]
        waiting = {tuple(job.args) for job in self.background_tasks.jobs} if due else set()
        for step in due:
            if step not in waiting and self._take(tasks.step_lock_key(*step), STEP_LOCK_SECONDS):
                tasks.enqueue(self.background_tasks, tasks.task, *step)


def run_scheduler() -> None:
    on_termination(stopping.set)
    scheduler, noted, trouble = Scheduler(redis_connection()), float("-inf"), None
    logger.info("Scheduler started")
    while not stopping.is_set():
        try:
            scheduler.tick()
            if time.monotonic() > noted + 15:
                note_run("scheduler")
                noted = time.monotonic()
            trouble = None
        except Exception as error:  # all mail waits for this process, so nothing may end it
            if trouble != (trouble := type(error)):
                unexpected = not isinstance(error, RedisError | SQLAlchemyError)
                logger.warning("The scheduler waits: %s", str(error).partition("\n")[0], exc_info=unexpected)
        finally:
            db.session.close()
        stopping.wait(TICK_SECONDS)
