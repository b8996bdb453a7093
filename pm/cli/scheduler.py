import click

from pm.jobs.scheduler import run_scheduler


@click.command()
def scheduler() -> None:
    """Run the scheduler, which queues the workers' jobs."""
    run_scheduler()
