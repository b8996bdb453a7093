"""`pm mailing`."""

from datetime import datetime

import click
from sqlalchemy import select

from pm.cli._output import progress, tell, warn
from pm.errors import UserError
from pm.extensions.database import db
from pm.mailings import actions, forecast, holders
from pm.mailings.decisions import Decision, to_mail, with_an_email
from pm.mailings.queueing import scan
from pm.outbox.models import Mailing
from pm.rules.models import Rule
from pm.rules.ruleset import rule_named

_DAY = click.DateTime(["%Y-%m-%d"])
_LEFT_OUT = {
    Decision.UNREACHABLE: "Cannot be mailed, and will be in the report",
    Decision.RECEIVED: "Already emailed",
    Decision.WAITING: "Already have this email Pending",
    Decision.NOT_OUTDATED: "Did not get an older revision",
    Decision.ERASED: "Orders of erased buyers",
}


@click.group()
def mailing() -> None:
    """Mail past buyers."""


@mailing.command()
@click.argument("code", metavar="RULE")
@click.option("--since", type=_DAY, metavar="DATE", help="The first day of orders, such as 2026-01-31.")
@click.option("--until", type=_DAY, metavar="DATE", help="The last day of orders to include.")
@click.option("--outdated", is_flag=True, help="Only buyers who had an older revision of a document.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def start(code: str, since: datetime | None, until: datetime | None, outdated: bool, yes: bool) -> None:
    """Queue a rule's email for past buyers who have not had it."""
    if any(day and not 1900 < day.year < 3000 for day in (since, until)):
        raise UserError("Enter a day, such as 2026-12-31.")
    rule = rule_named(code)
    planned = actions.plan(rule, since.date() if since else None, until.date() if until else None, outdated)
    _finish_interrupted(rule)
    _scan(planned, "Counting")
    _describe(planned, rule)
    if not with_an_email(planned) and not holders.count_without_an_email(planned):
        actions.discard(planned)
        return
    db.session.rollback()  # no transaction stays open while the question waits
    if not yes:
        click.confirm("Queue the emails?", abort=True, err=True)
    if not actions.confirm(planned, "command line"):
        raise UserError("The rule has changed, or the count is over an hour old. Run the command again.")
    _queue(planned)
    tell(f"Queued {to_mail(planned)} as mailing {planned.id}. A worker sends them, or `pm send --drain`.")


def _finish_interrupted(rule: Rule) -> None:
    queueing = select(Mailing).where(Mailing.rule_id == rule.id, Mailing.in_progress, Mailing.confirmed_at.is_not(None))
    for earlier in db.session.scalars(queueing).all():
        tell(f"Mailing {earlier.id} of this rule was confirmed and is not all queued. Finishing it first.")
        _queue(earlier)


def _queue(mailing: Mailing) -> None:
    number = mailing.id
    try:
        _scan(mailing, "Queueing")
    except KeyboardInterrupt:
        warn(f"Mailing {number} is confirmed, and a worker goes on with it. To stop it, open Mailings in the admin.")
        raise


def _scan(mailing: Mailing, activity: str) -> None:
    with progress(activity) as show:
        for _ in scan(mailing.id):
            show(f"{activity}: {to_mail(mailing)}")


def _describe(mailing: Mailing, rule: Rule) -> None:
    count = to_mail(mailing)
    click.echo(f"{count} buyer{'' if count == 1 else 's'} to mail")
    for decision, words in _LEFT_OUT.items():
        if left_out := mailing.tally.get(decision):
            tell(f"{words}: {left_out}")
    if count_in_proof := holders.count_without_an_email(mailing):
        warn(
            f"Hold an older revision, but are not among this mailing's buyers (the report lists them): {count_in_proof}"
        )
    if oldest := forecast.oldest_order(rule):
        tell(f"The oldest stored order is from {oldest:%Y-%m-%d}.")
    if count:
        duration = forecast.in_words(forecast.time_to_send(count, behind_other_mailings=True))
        tell(f"Sending takes {duration}.")
        for caution in forecast.cautions(mailing, rule):
            warn(caution)
