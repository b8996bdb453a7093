"""Trouble with the mail server: which refusals cost an email nothing, and what the workers learn from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import and_

from pm import clock
from pm.outbox import outages, reasons, refusals
from pm.outbox.cancel import cancel
from pm.outbox.claims import Claim
from pm.outbox.models import Email, Status
from pm.outbox.outcomes import Outcome
from pm.sending.prepared_email import Letter
from pm.sending.preparing import GivenBack
from pm.sending.throttling import is_throttling
from pm.sending.transport import MailboxRefused, NotSent, Undeliverable, Unreachable
from pm.stores.mail_server import MailServer
from pm.stores.settings import settings


@dataclass(frozen=True)
class Lesson:
    outage: str | None = None  # why sending must pause; it quotes no buyer
    taken_back: int = 0  # emails that had failed, and wait again


def excused(letter: Letter, error: NotSent) -> GivenBack | None:
    """Gives the email back, if the fault is the mail server's for all we know."""
    if not letter.settings.hold_during_outage:
        return None
    claim, standing, reply = letter.claim, letter.standing, _detail(str(error))
    if isinstance(error, MailboxRefused) and standing.mailbox_in_question and not letter.diverted_to:
        return GivenBack(claim, outage=str(error))
    if isinstance(error, Unreachable) and not _answers_the_email(str(error)):
        return GivenBack(claim, outage=str(error))
    if isinstance(error, Undeliverable) or standing.at_fault:
        return None
    until = clock.now() + standing.delay if standing.delay else None
    if isinstance(error, Unreachable):
        return GivenBack(claim, until, str(error))
    return GivenBack(claim, until, reasons.explained(reasons.THROTTLED, reply)) if is_throttling(reply) else None


def learn(facts: Sequence[object], server: MailServer) -> Lesson:
    """Call it in the transaction that records these facts, so that no worker claims in between."""
    accepted: list[Claim] = []
    refused: list[int] = []  # since the last acceptance
    held: dict[int, str] = {}
    for fact in facts:
        if isinstance(fact, GivenBack) and fact.outage:
            held[fact.claim.id] = fact.outage
        elif isinstance(fact, Outcome) and fact.mailbox_refused:
            refused.append(fact.claim.id)
        elif isinstance(fact, Outcome) and fact.status == Status.SENT:
            accepted.append(fact.claim)
            refused.clear()
    if accepted:
        refusals.settle(accepted)
    lesson = Lesson(_hold(held) if held else None)
    if refused and settings().hold_during_outage:
        refusals.note_refused_mailboxes(refused)
        if refusals.refusals_are_suspicious():
            lesson = Lesson(reasons.ALL_REFUSED, refusals.take_back_refusals())
    if lesson.outage:
        outages.note_outage(lesson.outage, server)
    return lesson


def _hold(errors: dict[int, str]) -> str:
    """Notes the setbacks, and gives the last error as the outage's."""
    for id, error in errors.items():
        if _answers_the_email(error):
            refusals.note([id], mailbox=error.startswith(reasons.MAILBOX_REFUSED))
    cancel(and_(Email.id.in_(errors), Email.recipient == ""), reasons.ERASED)  # while they were handed over
    if error.startswith(reasons.MAILBOX_REFUSED):
        return reasons.ALL_REFUSED
    return reasons.explained(reasons.without_detail(error), _detail(error)[:3]) if _answers_the_email(error) else error


def _answers_the_email(error: str) -> bool:
    """Such a reply may be meant for this email alone, and may quote its buyer. A failure to connect is neither."""
    return error.startswith((reasons.THROTTLED, reasons.MAILBOX_REFUSED, f"{reasons.LOGIN_REFUSED}: 530"))


def _detail(error: str) -> str:
    return error.partition(": ")[2]
