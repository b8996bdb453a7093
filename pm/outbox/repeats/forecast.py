"""Which emails the check for repeats will cancel, for pages that say so beforehand."""

from collections.abc import Sequence

from sqlalchemy import select

from pm import clock
from pm.extensions.database import connection
from pm.extensions.reason import Reason
from pm.outbox import reasons
from pm.outbox.models import Email, Status
from pm.outbox.protocol.claims import Claim, as_claims
from pm.outbox.repeats.check import check_repeats
from pm.rules.ruleset import rules_by_id


def repeats_among(emails: Sequence[Claim]) -> dict[int, Reason]:
    """By id, why an email would be cancelled if these were sent one after another."""
    free, repeats = check_repeats(emails, clock.now())
    behind_another = {email.id: reasons.NO_REPEAT for email in {*emails} - {*free} if _limits_repeats(email.rule_id)}
    return behind_another | {email.id: reason for email, reason in repeats}


def foreseen_repeat(email_id: int, rule_id: int) -> Reason | None:
    """Why the rule's limit on repeats will cancel a waiting email when it is due, by what the buyer has had so far."""
    waiting = select(Email).filter_by(id=email_id, status=Status.PENDING, marked_at=None)
    if not _limits_repeats(rule_id) or not (email := connection().execute(waiting).first()):
        return None
    _free, repeats = check_repeats(as_claims([email]), max(clock.now(), email.scheduled_at))
    return repeats[0][1] if repeats else None


def _limits_repeats(rule_id: int) -> bool:
    rule = rules_by_id().get(rule_id)
    return rule is not None and rule.repeat_days is not None
