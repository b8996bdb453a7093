"""Records what became of claimed emails. Recording the same outcome twice changes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import and_, delete, select, update

from pm import clock
from pm.addresses import address_key
from pm.extensions.bulk import Insertion, insert_together, one_of
from pm.extensions.database import connection
from pm.extensions.reason import Reason
from pm.outbox import ledger, reasons, transitions
from pm.outbox.delivery.applying import apply_early_reports
from pm.outbox.delivery.tokens import relay_id_in
from pm.outbox.figures.counting import Count, add_counts, count_rows
from pm.outbox.figures.models import Figure, RuleCount
from pm.outbox.follow_ups.queueing import queue_follow_ups
from pm.outbox.history.acceptances import IS_SETTLED
from pm.outbox.history.models import Proof
from pm.outbox.history.proof import proof_rows
from pm.outbox.models import MAY_HAVE_ARRIVED, Attempt, Email, Result, Status
from pm.outbox.protocol.claims import Claim, lock_emails
from pm.outbox.suppression import suppress


@dataclass(frozen=True)
class Outcome:
    claim: Claim
    status: Status
    result: Result | None  # None if nothing was attempted
    reply: Reason  # the mail server's to a message that it accepted; otherwise the reason
    note: Reason | None = None
    retry_at: datetime | None = None
    diverted_to: str | None = None
    mailbox_refused: bool = False
    order_ids: frozenset[int] = frozenset()  # the orders that the message covered
    proofs: Sequence[Mapping[str, Any]] = ()  # what an acceptance proves
    template_id: int | None = None
    template_version: int | None = None
    at: datetime = field(default_factory=clock.now)

    def receipts(self, before: str | None = None) -> list[ledger.Receipt]:
        """What it changes in the ledger. `before` is the result that it replaces."""
        change = (self.result in MAY_HAVE_ARRIVED) - (before in MAY_HAVE_ARRIVED)
        if self.diverted_to or not change:
            return []
        return ledger.receipts_for(self.claim, self.at, change, buyer=self.claim.buyer_key, order_ids=self.order_ids)


_EARLIER = select(Attempt.email_id, Attempt.token, Attempt.result).where(one_of(Attempt.email_id, "ids"))


def record(outcomes: Sequence[Outcome], others: Sequence[Claim] = ()) -> None:
    """`others` are claims that the same transaction changes later. They are locked now, against deadlocks."""
    emails = lock_emails([*(outcome.claim for outcome in outcomes), *others])
    outcomes = [
        each if emails[id].recipient else _anonymised(each) for each in outcomes if (id := each.claim.id) in emails
    ]
    if not outcomes:
        return
    # Whatever writes an attempt ends its lease, so a claim that still has its lease has no attempt yet.
    leased = {(email.id, email.token) for email in emails.values() if email.lease_until}
    ended = [each.claim.id for each in outcomes if (each.claim.id, each.claim.token) not in leased]
    history = connection().execute(_EARLIER, {"ids": ended}).all() if ended else ()
    earlier = {(row.email_id, row.token): row.result for row in history}
    transitions.end_claims(list(map(_email_changes, outcomes)))
    # The history is written even if the token is gone: what the mail server said has happened all the same.
    attempts = [
        (outcome, before)
        for outcome in outcomes
        if outcome.result
        if (before := earlier.get((outcome.claim.id, outcome.claim.token))) in (None, Result.INTERRUPTED)
    ]
    if attempts:
        _write_history(attempts)
        apply_early_reports(emails[outcome.claim.id] for outcome, _ in attempts)


def replace_note(claim: Claim, old: Reason, new: Reason) -> None:
    connection().execute(update(Email).where(and_(Email.id == claim.id, Email.note == old)).values(note=new))


def _anonymised(outcome: Outcome) -> Outcome:
    """For an email whose buyer was erased while it was being sent."""
    claim, reply = replace(outcome.claim, recipient=""), outcome.reply.without_detail()
    if outcome.status == Status.PENDING:
        outcome, reply = replace(outcome, status=Status.CANCELLED), reasons.ERASED
    return replace(outcome, claim=claim, reply=reply, mailbox_refused=False)


def _email_changes(outcome: Outcome) -> dict[str, Any]:
    claim, sent, finished = outcome.claim, outcome.status == Status.SENT, outcome.status != Status.PENDING
    return {
        "id": claim.id,
        "token": claim.token,
        "status": outcome.status,
        "attempts": claim.attempts + (outcome.result is not None),
        "error": None if sent else outcome.reply,
        "note": outcome.note,
        "scheduled_at": outcome.retry_at,
        "sent_at": outcome.at if sent else None,
        "finished_at": outcome.at if finished else None,
    }


def _write_history(attempts: Sequence[tuple[Outcome, str | None]]) -> None:
    rows, receipts, proofs, accepted = [], [], [], []
    for outcome, before in attempts:
        claim = outcome.claim
        rows.append(_attempt(outcome))
        receipts += outcome.receipts(before)
        if outcome.diverted_to:
            continue
        if before:
            _undo_settling(claim)
        if outcome.result == Result.ACCEPTED:
            accepted.append((claim, outcome.at))
            proofs += proof_rows(claim, claim.recipient, outcome.at, outcome.reply, outcome.proofs)
        if outcome.mailbox_refused:
            suppress(claim.recipient, outcome.reply)
    queue_follow_ups(accepted)
    insert_together(
        Insertion(RuleCount, count_rows(Count(claim.rule_id, Figure.SENT, at) for claim, at in accepted)),
        Insertion(Attempt, rows, replacing=("email_id", "token")),
        Insertion(Proof, proofs),
    )
    ledger.count_receipts(receipts)


def _undo_settling(claim: Claim) -> None:
    """A report may have settled the attempt while its worker seemed lost. The outcome brings proof and count anew."""
    if at := connection().scalar(select(Attempt.at).filter_by(email_id=claim.id, token=claim.token).where(IS_SETTLED)):
        proof = delete(Proof).filter_by(recipient_key=address_key(claim.recipient), email_id=claim.id, sent_at=at)
        connection().execute(proof)
        add_counts([Count(claim.rule_id, Figure.SENT, at, -1)])


def _attempt(outcome: Outcome) -> dict[str, Any]:
    return {
        "email_id": outcome.claim.id,
        "token": outcome.claim.token,
        "at": outcome.at,
        "result": outcome.result,
        "recipient": outcome.claim.recipient,
        "diverted_to": outcome.diverted_to,
        "reply": outcome.reply,
        "template_id": outcome.template_id,
        "template_version": outcome.template_version,
        "relay_id": relay_id_in(outcome.reply) if outcome.result == Result.ACCEPTED else None,
        "unconfirmed_proofs": outcome.proofs if outcome.result == Result.DOUBTFUL and outcome.proofs else None,
    }
