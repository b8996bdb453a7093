from collections import Counter
from threading import Event

import click

from pm.cli._output import progress, tell, warn
from pm.health.job_runs import note_run
from pm.jobs.clock_steps import follow_clock
from pm.jobs.signals import on_termination
from pm.outbox import reasons
from pm.outbox.models import Status
from pm.outbox.protocol.claiming import SendBatch
from pm.outbox.protocol.holds import held_stores
from pm.outbox.protocol.link_hold import NO_PUBLIC_ADDRESS, rules_lacking_an_address
from pm.outbox.protocol.outcomes import Outcome
from pm.sending.sender import send_due
from pm.stores.lookup import stores_by_id


@click.command()
@click.option("--drain", is_flag=True, help="Keep sending until no email is due.")
def send(drain: bool) -> None:
    """Send one batch of due emails now, without a worker."""
    follow_clock()
    stop = Event()
    totals: Counter[Status] = Counter()
    with on_termination(stop.set), progress("Sending") as show:

        def count(outcome: Outcome) -> None:
            totals[outcome.status] += 1
            show(_summary(totals))

        outage = None
        while not stop.is_set():
            batch = SendBatch()
            summary = send_due(stop, batch=batch, on_outcome=count)
            taken_back = min(summary.taken_back, totals[Status.FAILED])
            totals.update({Status.FAILED: -taken_back, Status.PENDING: taken_back})
            stuck = outage and not summary.outcomes[Status.SENT]
            # What looks like throttling may be meant for one email, so another gets a try.
            if (outage := summary.outage) and (stuck or not outage.startswith(reasons.THROTTLED)):
                break
            if not drain or batch.allowance == SendBatch().allowance:
                break
    if outage:
        warn(f"Emails stay Pending. {outage}")
    note_run("send")
    for store_id, hold in held_stores().items():
        warn(f"Emails of the store {stores_by_id()[store_id].code} stay Pending. {hold}.")
    if rules_lacking_an_address():
        warn(f"Emails of optional rules stay Pending. {NO_PUBLIC_ADDRESS}.")
    tell(_summary(totals))


def _summary(totals: Counter[Status]) -> str:
    return (
        f"{totals[Status.SENT]} sent, {totals[Status.PENDING]} to be tried again, "
        f"{totals[Status.FAILED]} failed, {totals[Status.CANCELLED]} cancelled."
    )
