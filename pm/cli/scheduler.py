import click

from pm.jobs.connection import require_suitable_redis
from pm.jobs.scheduler import run_scheduler


@click.command()
def scheduler() -> None:
    """Run the scheduler, which queues the workers' jobs."""
    require_suitable_redis()
    run_scheduler()
