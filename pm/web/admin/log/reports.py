"""Tells the admin what an action changed, what it did not, and why."""

from flask import flash
from flask_babel import ngettext

from pm.outbox.actions import ActionResult


def report_resent(tally: ActionResult, gone: int = 0) -> None:
    changed = ngettext("%(num)d email is queued to go now.", "%(num)d emails are queued to go now.", tally.changed)
    _report(changed, tally, gone)


def report_cancelled(tally: ActionResult, gone: int = 0) -> None:
    _report(ngettext("%(num)d email is cancelled.", "%(num)d emails are cancelled.", tally.changed), tally, gone)


def _report(changed: str, tally: ActionResult, gone: int) -> None:
    left_alone = [
        tally.being_sent
        and ngettext(
            "%(num)d was left alone, since it is being sent.",
            "%(num)d were left alone, since they are being sent.",
            tally.being_sent,
        ),
        tally.not_pending
        and ngettext(
            "%(num)d was left alone, since it is not Pending.",
            "%(num)d were left alone, since they are not Pending.",
            tally.not_pending,
        ),
        tally.finished_meanwhile
        and ngettext(
            "%(num)d was left alone, since it was sent, failed or was cancelled after you were asked.",
            "%(num)d were left alone, since they were sent, failed or were cancelled after you were asked.",
            tally.finished_meanwhile,
        ),
        gone and ngettext("%(num)d is no longer in the log.", "%(num)d are no longer in the log.", gone),
    ]
    why = [sentence for sentence in left_alone if sentence]
    flash(" ".join([changed, *why]), "success" if tally.changed and not why else "warning")
