import click

from pm.jobs.connection import require_suitable_redis
from pm.jobs.tasks import SEND_QUEUE, TASK_QUEUE
from pm.jobs.worker import run_worker

_QUEUES = (SEND_QUEUE, TASK_QUEUE)


@click.command()
@click.option("--queue", type=click.Choice(_QUEUES), help="Take only this queue's jobs.")
def worker(queue: str | None) -> None:
    """Run an RQ worker."""
    require_suitable_redis()
    run_worker([queue] if queue else _QUEUES)
