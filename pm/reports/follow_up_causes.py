"""Says why an order has no email of a follow-up whose conditions it meets."""

from collections.abc import Sequence

from flask_babel import gettext as _

from pm.outbox import reasons
from pm.outbox.history.models import LedgerEntry
from pm.outbox.models import Email, Result, Status
from pm.reports.rule_history import PastRule
from pm.reports.wording import moment
from pm.rules.models import CONDITION_COLUMNS, Rule, RuleChange


def describe_wait(earlier: Rule, emails: Sequence[Email], entry: LedgerEntry | None) -> str | None:
    """Why the earlier rule's email has not triggered it. None if that email was accepted for the buyer."""
    email = next((each for each in emails if not each.bulk), None)
    if email and _was_accepted(email):
        return None
    if emails and not email:
        return _("The email of %(rule)s was part of a mailing, which has no follow-ups.", rule=earlier.name)
    if not email and entry and entry.received_at:
        return None
    if not email:
        return _("It follows the email of %(rule)s, and this order has had none.", rule=earlier.name)
    if email.status == Status.PENDING:
        return _("It follows the email of %(rule)s, which has not gone yet.", rule=earlier.name)
    if email.diverted_to:
        return _("It follows the email of %(rule)s, which Test Mode diverted.", rule=earlier.name)
    if email.error in reasons.IN_DOUBT:
        return _("It follows the email of %(rule)s, and it is not known whether that arrived.", rule=earlier.name)
    return _("It follows the email of %(rule)s, which failed or was cancelled.", rule=earlier.name)


def describe_change(rule: Rule, earlier: Rule, entry: LedgerEntry | None, changes: Sequence[RuleChange]) -> str | None:
    """What was different about the follow-up when the earlier email went."""
    if not entry or not (sent_at := entry.received_at):
        return None
    past, facts = PastRule.of(rule, sent_at, changes), {"rule": earlier.name, "time": moment(sent_at)}
    if rule.created_at > sent_at:
        return _("The email of %(rule)s went on %(time)s, before this follow-up was made.", **facts)
    if not (past.then.active and past.then.sends_email):
        return _("The email of %(rule)s went on %(time)s, while this follow-up was switched off.", **facts)
    if past.edited_at("trigger", "after", *CONDITION_COLUMNS):
        return _("The email of %(rule)s went on %(time)s. This follow-up was edited after that.", **facts)
    return None


def _was_accepted(email: Email) -> bool:
    attempts = (each for each in email.history if not each.diverted_to)
    return any(each.result == Result.ACCEPTED or email.status == Status.SENT for each in attempts)
