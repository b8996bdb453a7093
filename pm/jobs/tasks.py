"""The job functions. Their arguments, results and errors hold ids and counts only, since /rq shows them."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

from rq import Queue, get_current_job

from pm.extensions.database import db
from pm.health.job_runs import note_run
from pm.jobs.background_tasks import BACKGROUND_TASKS
from pm.outbox.protocol.outcomes import Outcome
from pm.retention import pruning
from pm.sending.sender import send_due

logger = logging.getLogger("pm.jobs")

SEND_QUEUE, TASK_QUEUE = "send", "chores"
TIMEOUT_SECONDS = 1800
SEND_SECONDS = 20  # then it stops claiming: far below the timeout, and soon enough to let other jobs have a turn
PRUNE_SECONDS = 2

stopping = Event()  # set when this process has been told to end


class JobFailed(Exception):
    pass


def send() -> dict[str, int]:
    with _running("send"):
        summary = send_due(stopping, SEND_SECONDS, on_outcome=_log_outcome)
    for outage in summary.outages.values():
        logger.warning("Emails are held back. %s", outage)
    return {status.value: count for status, count in summary.outcomes.items()}


def prune() -> dict[str, int]:
    """In a worker, it leaves what it has no time for to another job, behind any send that waits."""
    job, end = get_current_job(), time.monotonic() + PRUNE_SECONDS
    with _running("prune"):
        for totals in pruning.prune():
            # In a large log, the search alone can take that long. Having found nothing, it must not start over.
            if job and totals.total() and time.monotonic() > end:
                enqueue(Queue(TASK_QUEUE, connection=job.connection), prune)
                break
            if stopping.is_set():
                break
    logger.info("Pruned %s", ", ".join(f"{count} {name}" for name, count in totals.items()))
    return dict(totals)


def task(name: str, row_id: int) -> None:
    with _running(name):
        BACKGROUND_TASKS[name].step(row_id)
    # After a failure the lock stays until it expires, which delays the next try.
    if job := get_current_job():
        job.connection.delete(step_lock_key(name, row_id))


def step_lock_key(name: str, row_id: int) -> str:
    return f"pm:turn:{name}:{row_id}"


def enqueue(queue: Queue, function: Callable[..., object], *arguments: object) -> None:
    queue.enqueue_call(function, arguments, timeout=TIMEOUT_SECONDS, result_ttl=60, failure_ttl=24 * 3600)


@contextmanager
def _running(name: str) -> Iterator[None]:
    try:
        yield
        note_run(name)
    except Exception as error:
        logger.exception("The %s job failed", name)
        raise JobFailed(f"{type(error).__name__}; the worker's log has the details") from None
    finally:
        db.session.close()


def _log_outcome(outcome: Outcome) -> None:
    # The reason without its detail, which may quote an address.
    reason = outcome.reply.without_detail()
    logger.info("email=%s order=%s %s (%s)", outcome.claim.id, outcome.claim.order_id, outcome.status, reason)
