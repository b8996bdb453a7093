"""Tells the admin what an action changed, what it did not, and why."""

from flask import flash
from flask_babel import ngettext

from pm.outbox.by_hand.changes import ActionResult


def report_resent(result: ActionResult, ticked: int = 0) -> None:
    changed = ngettext("%(num)d email is queued to go now.", "%(num)d emails are queued to go now.", result.changed)
    _report(changed, result, ticked)


def report_cancelled(result: ActionResult, ticked: int = 0) -> None:
    _report(ngettext("%(num)d email is cancelled.", "%(num)d emails are cancelled.", result.changed), result, ticked)


def _report(changed: str, result: ActionResult, ticked: int) -> None:
    gone = max(0, ticked - result.total)
    left_alone = [
        result.being_sent
        and ngettext(
            "%(num)d was left alone, since it is being sent.",
            "%(num)d were left alone, since they are being sent.",
            result.being_sent,
        ),
        result.not_pending
        and ngettext(
            "%(num)d was left alone, since it is not Pending.",
            "%(num)d were left alone, since they are not Pending.",
            result.not_pending,
        ),
        result.finished_meanwhile
        and ngettext(
            "%(num)d was left alone, since it was sent, failed or was cancelled after you were asked.",
            "%(num)d were left alone, since they were sent, failed or were cancelled after you were asked.",
            result.finished_meanwhile,
        ),
        *(
            ngettext(
                "%(num)d was left alone, since it would not go. %(reason)s.",
                "%(num)d were left alone, since they would not go. %(reason)s.",
                count,
                reason=reason.translated(),
            )
            for reason, count in result.would_not_go.items()
        ),
        gone and ngettext("%(num)d is no longer in the log.", "%(num)d are no longer in the log.", gone),
    ]
    why = [sentence for sentence in left_alone if sentence]
    flash(" ".join([changed, *why]), "success" if result.changed and not why else "warning")
