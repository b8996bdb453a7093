from collections import Counter
from threading import Event

import click

from pm.cli._output import progress, tell, warn
from pm.extensions.reason import Reason
from pm.health.job_runs import note_run
from pm.jobs.clock_steps import follow_clock
from pm.jobs.signals import on_termination
from pm.outbox import reasons
from pm.outbox.models import Status
from pm.outbox.protocol.claiming import SendBatch
from pm.outbox.protocol.holds import Hold, Holds
from pm.outbox.protocol.outcomes import Outcome
from pm.recalls.counting import catch_up_all
from pm.sending.sender import send_due
from pm.stores.lookup import stores_by_id


@click.command()
@click.option("--drain", is_flag=True, help="Keep sending until no email is due.")
def send(drain: bool) -> None:
    """Send one batch of due emails now, without a worker."""
    follow_clock()
    stop = Event()
    totals: Counter[Status] = Counter()
    outages: dict[int, Reason] = {}  # by server
    with on_termination(stop.set), progress("Sending") as show:

        def count(outcome: Outcome) -> None:
            totals[outcome.status] += 1
            show(_summary(totals))

        given_up: set[int] = set()
        while not stop.is_set():
            batch = SendBatch(left_out=given_up)
            summary = send_due(stop, batch=batch, on_outcome=count)
            taken_back = min(summary.taken_back, totals[Status.FAILED])
            totals.update({Status.FAILED: -taken_back, Status.PENDING: taken_back})
            for id, outage in summary.outages.items():
                # What looks like throttling may be meant for one email, so another gets a try.
                if not outage.is_a(reasons.THROTTLED) or (id in outages and id not in summary.accepting):
                    given_up.add(id)
            outages = {id: outages[id] for id in given_up & outages.keys()} | summary.outages
            if not drain or batch.allowance == SendBatch().allowance:
                break
    for outage in outages.values():
        warn(f"Emails stay Pending. {outage}")
    note_run("send")
    if not stop.is_set():
        catch_up_all()  # or, without a worker, a recall would book these emails in a later month
    holds = Holds()
    for store_id, hold in holds.stores.items():
        warn(f"Emails of the store {stores_by_id()[store_id].code} stay Pending. {hold}.")
    if holds.rules_lacking_an_address:
        warn(f"Emails with a personal or unsubscribe link stay Pending. {Hold.NO_PUBLIC_ADDRESS}.")
    tell(_summary(totals))


def _summary(totals: Counter[Status]) -> str:
    return (
        f"{totals[Status.SENT]} sent, {totals[Status.PENDING]} to be tried again, "
        f"{totals[Status.FAILED]} failed, {totals[Status.CANCELLED]} cancelled."
    )
