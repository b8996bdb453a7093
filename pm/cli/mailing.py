from collections.abc import Callable
from datetime import datetime
from typing import Any

import click
from sqlalchemy import or_, select

from pm.cli._input import moment
from pm.cli._output import format_option, print_rows, progress, tell, warn
from pm.errors import UserError
from pm.extensions.database import db
from pm.mailings import actions, audience, forecast, holders, rule_report
from pm.mailings.decisions import WORDS, Decision, left_out, to_mail, with_an_email
from pm.mailings.queueing import scan
from pm.outbox.models import Mailing
from pm.recalls import reminders
from pm.recalls.actions import count_to_remind, remind
from pm.recalls.counting import catch_up
from pm.rules.models import Rule
from pm.rules.ruleset import rule_named

_DAY = click.DateTime(["%Y-%m-%d"])
_MOST_COUNTS = 5  # or --yes could go on for ever while orders keep coming


@click.group()
def mailing() -> None:
    """Mail past buyers."""


def _choosing_buyers(command: Callable[..., Any]) -> Callable[..., Any]:
    for parameter in (
        click.option("--unknown-lots", is_flag=True, help="Also buyers whose lot or serial number is unknown."),
        click.option("--outdated", is_flag=True, help="Only buyers who had an older revision of a document."),
        click.option("--until", type=_DAY, metavar="DATE", help="The last day of orders to include."),
        click.option("--since", type=_DAY, metavar="DATE", help="The first day of orders, such as 2026-01-31."),
        click.argument("code", metavar="RULE"),
    ):
        command = parameter(command)
    return command


@mailing.command()
@_choosing_buyers
@click.option("--at", "send_at", type=moment, metavar="TIME", help="When to send, such as 2026-03-01T09:00:00Z.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def start(code: str, yes: bool, **choices: Any) -> None:
    """Queue a rule's email for past buyers who have not had it."""
    planned = _plan(rule_named(code), **choices)
    _finish_interrupted(rule_named(code))
    for _ in range(_MOST_COUNTS):
        _scan(planned, "Counting")
        _describe(planned, rule_named(code))
        if not with_an_email(planned) and not holders.count_without_an_email(planned):
            actions.discard(planned.id)
            return
        seen = planned.fingerprint
        db.session.rollback()  # no transaction stays open while the question waits
        if not yes:
            click.confirm("Queue the emails?", abort=True, err=True)
        if actions.confirm(planned, "command line", seen):
            _queue(planned)
        if planned.awaits_approval:
            tell(f"Nothing is queued yet. Mailing {planned.id} waits for a user to approve it, under Mailings.")
            return
        if planned.confirmed_at:
            tell(f"Queued {to_mail(planned)} as mailing {planned.id}. A worker sends them, or `pm send --drain`.")
            return
        warn("Nothing is queued yet, because the buyers, the rule or its template changed, or the count was old.")
    raise UserError("The buyers keep changing. Wait until orders have loaded, or choose a past day with --until.")


@mailing.command()
@_choosing_buyers
@format_option("table", "csv", "json")
def buyers(code: str, format: str, **choices: Any) -> None:
    """List whom `start` would mail and leave out. Sends nothing."""
    planned = _plan(rule_named(code), **choices)
    _scan(planned, "Counting")
    actions.note_export(planned)
    rows = (dict(zip(audience.FIELDS, row, strict=True)) for row in audience.rows(planned))
    print_rows(rows, audience.FIELDS, format)
    actions.discard(planned.id)


@mailing.command()
@click.argument("code", metavar="RULE")
@format_option("table", "csv", "json")
def report(code: str, format: str) -> None:
    """List the buyers of a rule's mailings, who is reached, and what they answered."""
    print_rows(rule_report.rows(rule_named(code).id), rule_report.FIELDS, format)


@mailing.command("remind")
@click.argument("code", metavar="RULE")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def send_reminders(code: str, yes: bool) -> None:
    """Mail those who were reached and have not answered, at most once in 24 hours."""
    rule = rule_named(code)
    catch_up(rule.id)
    count = count_to_remind(rule)
    click.echo(f"{count} buyer{'' if count == 1 else 's'} to remind")
    db.session.rollback()  # no transaction stays open while the question waits
    if count and not yes:
        click.confirm("Queue the reminders?", abort=True, err=True)
    if count and (queued := remind(rule, "command line")):
        while reminders.queue_step(rule.id):
            pass
        tell(f"Queued {queued.expected} as mailing {queued.id}. A worker sends them, or `pm send --drain`.")


def _plan(
    rule: Rule,
    since: datetime | None,
    until: datetime | None,
    outdated: bool,
    unknown_lots: bool,
    send_at: datetime | None = None,
) -> Mailing:
    if any(day and not 1900 < day.year < 3000 for day in (since, until)):
        raise UserError("Enter a day, such as 2026-12-31.")
    planned = actions.plan(
        rule, since.date() if since else None, until.date() if until else None, outdated, send_at=send_at
    )
    actions.include_unknown_lots(planned, unknown_lots)
    return planned


def _finish_interrupted(rule: Rule) -> None:
    agreed = or_(Mailing.confirmed_at.is_not(None), Mailing.agreed_at.is_not(None))
    queueing = select(Mailing).where(Mailing.rule_id == rule.id, Mailing.in_progress, agreed)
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
    if mailing.unknown_lots:
        tell(f"Among them, with an unknown lot or serial number: {mailing.unknown_lots}")
    for decision, number in left_out(mailing).items():
        tell(f"{WORDS[decision]}: {number}")
    if mailing.tally.get(Decision.UNKNOWN_LOT):
        warn("Buyers whose lot is unknown may have an affected item. To include them, add --unknown-lots.")
    if count_in_proof := holders.count_without_an_email(mailing):
        warn(
            f"Hold an older revision, but are not among this mailing's buyers (the report lists them): {count_in_proof}"
        )
    if oldest := forecast.oldest_order(rule):
        tell(f"The oldest stored order is from {oldest:%Y-%m-%d}.")
    for blind_spot in forecast.blind_spots(mailing, rule):
        warn(blind_spot)
    if count:
        duration = forecast.in_words(forecast.time_to_send(count, behind_other_mailings=True))
        tell(f"Sending takes {duration}.")
        if mailing.send_at:
            tell(f"It begins at {mailing.send_at.isoformat(timespec='minutes')}.")
        for caution in forecast.cautions(mailing, rule):
            warn(caution)
