from collections import Counter

import click

from pm.cli._output import progress, tell
from pm.health.job_runs import note_run
from pm.retention import pruning


@click.command()
def prune() -> None:
    """Delete data that is older than its retention period."""
    with progress("Pruning") as show:
        for totals in pruning.prune():
            show(_summary(totals))
    note_run("prune")
    tell(_summary(totals))


def _summary(totals: Counter[str]) -> str:
    return "Deleted {emails} emails, {orders} orders, {proofs} proofs and {pdfs} PDFs.".format_map(totals)
