"""An RQ worker that runs jobs in its own process, and outlasts Redis going away."""

import gc
import logging
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from redis import RedisError
from rq import SimpleWorker, worker_registration
from rq.exceptions import StopRequested
from rq.worker import DequeueStrategy, WorkerStatus

from pm.health.job_runs import note_run
from pm.jobs.connection import redis_connection
from pm.jobs.signals import on_termination
from pm.jobs.tasks import SEND_QUEUE, stopping

logger = logging.getLogger("pm.jobs")
WORKER_TTL = 45  # an idle worker shows a sign of life 15 seconds before this


class Worker(SimpleWorker):
    """Without a fork, the caches last from job to job, SIGTERM reaches the sender, and a kill leaves no orphan."""

    max_connection_wait_time = 2.0

    def work(self, *args: Any, **kwargs: Any) -> bool:
        # In turns: during a backlog a send job always waits, and no poll, mailing or prune would ever run.
        kwargs |= {"dequeue_strategy": DequeueStrategy.ROUND_ROBIN, "logging_level": "WARNING"}
        return super().work(*args, **kwargs)

    def subscribe(self) -> None:
        """Takes no commands through Redis. Ending the thread that listens for them can hang for a minute."""

    def _install_signal_handlers(self) -> None:
        on_termination(self._finish)

    def _finish(self) -> None:
        # RQ's own handler writes to Redis, and could raise in the middle of a send.
        first, self._stop_requested = not stopping.is_set(), True
        stopping.set()
        if first and self.get_state() != WorkerStatus.BUSY:
            raise StopRequested

    def heartbeat(self, *args: Any, **kwargs: Any) -> None:
        super().heartbeat(*args, **kwargs)
        if not self.connection.hexists(self.key, "birth"):  # Redis was emptied
            self.connection.hset(self.key, mapping=self.serialize())
            worker_registration.register(self)


def run_worker(queues: Sequence[str]) -> None:
    if SEND_QUEUE in queues:
        note_run("worker")  # its first job may be a minute away, and until then the admin would miss it
    logger.info("Worker started, for the queues: %s", ", ".join(queues))
    # Or a backlog would have the collector walk all loaded code, and each claim's rows, again and again.
    gc.freeze()
    gc.set_threshold(20_000)
    while not stopping.is_set():
        try:
            name = uuid4().hex  # each of its connections bears it, by which /rq tells that the worker lives
            redis = redis_connection(timeout=WORKER_TTL, client_name=name)
            Worker(queues, name, connection=redis, worker_ttl=WORKER_TTL).work()
        except RedisError as error:
            if not stopping.is_set():
                logger.warning("Waiting for Redis: %s", error)
        except StopRequested:
            break
        on_termination(stopping.set)
        stopping.wait(1)
