"""The emails that wait when their rule is switched off."""

from collections.abc import Sequence

from flask import flash
from flask_babel import ngettext

from pm.accounts import audit
from pm.outbox import reasons
from pm.outbox.actions import waiting_count
from pm.outbox.cancel import cancel_many
from pm.outbox.models import Email
from pm.rules.models import Rule
from pm.text import translatable


def waiting_for(rules: Sequence[Rule]) -> int:
    return waiting_count(Email.rule_id.in_([rule.id for rule in rules]))


def cancel_waiting(rules: Sequence[Rule]) -> int:
    total = 0
    for rule in rules:
        if count := cancel_many(Email.rule_id == rule.id, reasons.RULE_SWITCHED_OFF):
            audit.record(translatable("cancelled"), "emails", rule.code, count=count)
        total += count
    return total


def report_waiting(rules: Sequence[Rule], cancelled: int) -> None:
    """Counts anew: an email may have been queued since the user was asked, or be past cancelling."""
    if cancelled:
        flash(ngettext("%(num)s waiting email is cancelled.", "%(num)s waiting emails are cancelled.", cancelled))
    if left := waiting_for(rules):
        flash(ngettext("%(num)s waiting email will still go.", "%(num)s waiting emails will still go.", left), "info")
