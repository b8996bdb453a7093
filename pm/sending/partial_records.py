"""Records as much as possible of a change that the database refuses for good. The email is never sent again for it."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlalchemy.exc import DBAPIError

from pm.extensions.database_errors import cause_of, unless_refused
from pm.extensions.reason import joined
from pm.outbox import ledger, reasons
from pm.outbox.models import Status
from pm.outbox.protocol import outcomes
from pm.outbox.protocol.claims import Claim, HandOff
from pm.outbox.protocol.outcomes import Outcome
from pm.sending.commit_queue import Change, committed

logger = logging.getLogger("pm.sending")


def write_or_split(write: Callable[[Sequence[Change]], set[Claim]], changes: Sequence[Change]) -> set[Claim]:
    """Commits the changes together or, if that fails, one by one, so that a bad one holds up no other."""
    try:
        return write(changes)
    except DBAPIError as error:
        if len(changes) > 1:
            return {claim for change in changes for claim in write_or_split(write, [change])}
        claim, cause = changes[0].claim, cause_of(error)
        logger.error("email=%s order=%s could not be recorded in full: %s", claim.id, claim.order_id, cause)
        _record_what_is_accepted(changes[0], cause)
        return set()


def _record_what_is_accepted(change: Change, cause: str) -> None:
    """Tries a smaller record each time. If all are refused, the lease expires, as when a worker is killed."""
    steps = []
    if isinstance(change, HandOff):
        failure = Outcome(change.claim, Status.FAILED, None, reasons.HAND_OFF_REFUSED.with_detail(cause))
        steps = [partial(outcomes.record, [failure])]
    elif isinstance(change, Outcome):
        note = joined([change.note, reasons.RECORD_INCOMPLETE.with_detail(cause)])
        noted = replace(change, note=note, proofs=(), mailbox_refused=False)
        bare = replace(noted, reply=change.reply.without_detail())
        steps = [partial(outcomes.record, [noted]), partial(_record_without_history, bare)]
    for step in steps:
        with suppress(DBAPIError):
            committed(step)
            return


def _record_without_history(outcome: Outcome) -> None:
    claim = replace(outcome.claim, attempts=outcome.claim.attempts + (outcome.result is not None))
    outcomes.record([replace(outcome, claim=claim, result=None)])
    if receipts := outcome.receipts():
        with unless_refused(f"the receipt of email={claim.id}"):
            ledger.count_receipts(receipts)
