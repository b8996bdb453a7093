"""Keeps the periodic jobs on rq-scheduler's books, and queues a job whenever the database has work for one."""

import logging
import time
import warnings

import rq_scheduler
from redis import Redis, RedisError
from rq import Queue, Worker
from rq.job import Job
from rq.worker import WorkerStatus
from sqlalchemy.exc import SQLAlchemyError

from pm.extensions.database import db
from pm.jobs import tasks
from pm.jobs.chores import chores
from pm.jobs.connection import redis_connection
from pm.jobs.signals import on_termination
from pm.jobs.tasks import CHORE_QUEUE, SEND_QUEUE, TIMEOUT_SECONDS, stopping
from pm.outbox.claiming import anything_to_do
from pm.upkeep.job_runs import note_run

logger = logging.getLogger("pm.jobs")
warnings.filterwarnings("ignore", "Version 0.22.0\\+ of crontab")  # about how rq-scheduler calls it

TICK_SECONDS = 0.5
TURN_SECONDS = 60  # a chore whose worker died is taken up again after this
PRUNE_HOUR, PRUNE_MINUTE = 2, 45
SCHEDULE = {
    "send-every-minute": ("* * * * *", tasks.send, SEND_QUEUE),
    "prune-daily": (f"{PRUNE_MINUTE} {PRUNE_HOUR} * * *", tasks.prune, CHORE_QUEUE),
}


class Scheduler(rq_scheduler.Scheduler):
    def __init__(self, connection: Redis) -> None:
        super().__init__(connection=connection, interval=1)
        self.sends, self.chores = (Queue(name, connection=connection) for name in (SEND_QUEUE, CHORE_QUEUE))

    def tick(self) -> None:
        """Any number of schedulers may run: the lock lets one act at a time."""
        if self.acquire_lock():
            try:
                self._restore_schedule()
                self.enqueue_jobs()
                self._queue_sends()
                self._queue_chores()
            finally:
                self.remove_lock()

    def enqueue_job(self, job: Job) -> None:
        # Without a worker, a periodic job would pile up.
        self.get_queue_for_job(job).remove(job)
        super().enqueue_job(job)

    def _restore_schedule(self) -> None:
        for job_id, (when, function, queue) in SCHEDULE.items():
            if job_id not in self or not Job.exists(job_id, self.connection):
                self.cron(when, function, id=job_id, queue_name=queue, timeout=TIMEOUT_SECONDS, use_local_timezone=True)

    def _queue_sends(self) -> None:
        if not self.sends.count and anything_to_do():
            idle = sum(worker.get_state() == WorkerStatus.IDLE for worker in Worker.all(queue=self.sends))
            for _ in range(max(1, idle)):
                tasks.enqueue(self.sends, tasks.send)

    def _queue_chores(self) -> None:
        due = [(name, row_id) for name, chore in chores().items() for row_id in chore.due()]
        waiting = {tuple(job.args) for job in self.chores.jobs} if due else set()
        for turn in due:
            if turn not in waiting and self.connection.set(tasks.turn_key(*turn), 1, nx=True, ex=TURN_SECONDS):
                tasks.enqueue(self.chores, tasks.chore, *turn)


def run_scheduler() -> None:
    on_termination(stopping.set)
    scheduler, noted, trouble = Scheduler(redis_connection()), 0.0, None
    logger.info("Scheduler started")
    while not stopping.is_set():
        try:
            scheduler.tick()
            if time.time() > noted + 15:
                note_run("scheduler")
                noted = time.time()
            trouble = None
        except Exception as error:  # all mail waits for this process, so nothing may end it
            if trouble != (trouble := type(error)):
                unexpected = not isinstance(error, RedisError | SQLAlchemyError)
                logger.warning("The scheduler waits: %s", str(error).partition("\n")[0], exc_info=unexpected)
        finally:
            db.session.close()
        stopping.wait(TICK_SECONDS)
