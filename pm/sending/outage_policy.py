"""Trouble with the mail server: which refusals cost an email nothing, and what the workers learn from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import and_

from pm import clock
from pm.extensions.reason import Reason
from pm.outbox import reasons
from pm.outbox.cancel import cancel
from pm.outbox.models import Email, Status
from pm.outbox.protocol.claims import Claim
from pm.outbox.protocol.outcomes import Outcome
from pm.outbox.relay_trouble import outages, refusals
from pm.sending.prepared_email import PreparedEmail
from pm.sending.preparing import Released
from pm.sending.throttling import is_throttling, limits_connections
from pm.sending.transport import MailboxRefused, NotSent, Undeliverable, Unreachable
from pm.stores.mail_server import MailServer
from pm.stores.settings import settings

_AMBIGUOUS = (reasons.REFUSED, reasons.CONNECTION_LOST)  # one email's fault, unless all fare the same


@dataclass(frozen=True)
class OutageUpdate:
    outage: Reason | None = None  # why sending must pause; it quotes no buyer
    taken_back: int = 0  # emails that had failed, and wait again


def release_at_no_cost(email: PreparedEmail, error: NotSent) -> Released | None:
    """Returns the email to the queue without counting an attempt, if the mail server seems to be at fault."""
    if not email.settings.hold_during_outage:
        return None
    claim, refusal_history, reply = email.claim, email.refusal_history, error.reason.detail
    all_refused = refusal_history.outage == reasons.ALL_REFUSED
    if isinstance(error, MailboxRefused) and all_refused and not email.diverted_to:
        return Released(claim, outage=error.reason)
    if isinstance(error, Unreachable) and not _may_concern_one_email(error.reason):
        return Released(claim, outage=error.reason)
    if isinstance(error, Undeliverable) or refusal_history.at_fault:
        return None
    until = clock.now() + refusal_history.delay if refusal_history.delay else None
    if isinstance(error, Unreachable):
        return Released(claim, until, error.reason)
    if is_throttling(reply):
        return Released(claim, until, reasons.THROTTLED.with_detail(reply))
    if error.reason.is_a(reasons.CONNECTION_LOST):
        # Connections break now and then, which is no reason to pause. A second time with no acceptance between is.
        return Released(claim, until, error.reason) if refusal_history.unsettled or refusal_history.outage else None
    return Released(claim, until, error.reason) if all_refused and error.reason.is_a(reasons.REFUSED) else None


def may_be_one_connection_too_many(result: Outcome | Released) -> bool:
    """A relay that limits connections refuses the next one, or its first message."""
    error = result.outage if isinstance(result, Released) else None
    return error is not None and (not _may_concern_one_email(error) or limits_connections(error.detail))


def update_outage(changes: Sequence[object], server: MailServer) -> OutageUpdate:
    """Call it in the transaction that records these changes, so that no worker claims in between."""
    accepted: list[Claim] = []
    refused: list[Outcome] = []  # since the last acceptance
    held: dict[int, Reason] = {}
    for change in changes:
        if isinstance(change, Released) and change.outage:
            held[change.claim.id] = change.outage
        elif isinstance(change, Outcome) and (change.mailbox_refused or change.reply.is_a(*_AMBIGUOUS)):
            refused.append(change)
        elif isinstance(change, Outcome) and change.status == Status.SENT:
            accepted.append(change.claim)
            refused.clear()
    if accepted:
        refusals.settle(accepted, server.id)
    outage_update = OutageUpdate(_hold(held, server.id) if held else None)
    if refused and settings().hold_during_outage:
        refusals.note_refused_mailboxes([each.claim.id for each in refused if each.mailbox_refused], server.id)
        refusals.note_refused_messages([each.claim.id for each in refused if not each.mailbox_refused], server.id)
        if refusals.refusals_are_suspicious(server.id):
            outage_update = OutageUpdate(reasons.ALL_REFUSED, refusals.take_back_refusals(server.id))
    if outage_update.outage:
        outages.note_outage(outage_update.outage, server)
    return outage_update


def _hold(errors: dict[int, Reason], server_id: int) -> Reason:
    """Notes the refusals, and returns the outage's reason, which follows from the last error."""
    for id, error in errors.items():
        if _may_concern_one_email(error):
            refusals.note([id], server_id, mailbox=error.is_a(reasons.MAILBOX_REFUSED))
    cancel(and_(Email.id.in_(errors), Email.recipient == ""), reasons.ERASED)  # while they were handed over
    if error.is_a(reasons.MAILBOX_REFUSED, reasons.REFUSED):
        return reasons.ALL_REFUSED
    if error.is_a(reasons.CONNECTION_LOST):
        return reasons.CONNECTION_LOST
    return error.without_detail().with_detail(error.detail[:3]) if _may_concern_one_email(error) else error


def _may_concern_one_email(error: Reason) -> bool:
    """Such a reply may also quote the buyer. A failure to connect concerns all emails, and quotes nobody."""
    return error.is_a(reasons.THROTTLED, reasons.MAILBOX_REFUSED, reasons.LOGIN_REFUSED.with_detail(530), *_AMBIGUOUS)
