"""Changes that the connection threads need committed. One thread commits them all, in the order of the queue."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from pm import clock
from pm.extensions.database import db
from pm.extensions.database_errors import cause_of, is_passing
from pm.extensions.paging import grouped
from pm.extensions.reason import Reason
from pm.outbox import following
from pm.outbox.models import Status
from pm.outbox.protocol import claims, outcomes
from pm.outbox.protocol.claims import Claim, HandOff
from pm.outbox.protocol.outcomes import Outcome
from pm.sending.preparing import Released

T = TypeVar("T")
logger = logging.getLogger("pm.sending")


@dataclass(frozen=True)
class CopyReplies:
    claim: Claim
    unconfirmed: Reason
    note: Reason


Change = HandOff | Outcome | Released | CopyReplies


@dataclass(frozen=True)
class Entry:
    change: Change
    last: bool  # its connection is done with the email
    confirmation: SimpleQueue[bool] | None = None


@dataclass
class CommitQueue:
    _entries: SimpleQueue[Entry] = field(default_factory=SimpleQueue)
    closed: bool = False  # the run has ended, and commits nothing more

    def confirm(self, change: HandOff | Outcome) -> bool:
        """Waits for the commit. False if there will be none, or if a hand-off was not marked."""
        confirmation: SimpleQueue[bool] = SimpleQueue()
        self._entries.put(Entry(change, last=False, confirmation=confirmation))
        while not (self.closed and confirmation.empty()):
            with suppress(Empty):
                return confirmation.get(timeout=0.2)
        return False

    def conclude(self, change: Outcome | Released | CopyReplies) -> None:
        """Does not wait: this commits no later than the same thread's next change."""
        self._entries.put(Entry(change, last=True))

    def collect(self, timeout: float, connections: int, linger: float) -> list[Entry]:
        """After the first entry, it lingers until so many connections wait: a commit costs the same for all of them."""
        entries: list[Entry] = []
        with suppress(Empty):
            entries.append(self._entries.get(timeout=timeout))
            waiting, end = int(bool(entries[0].confirmation)), time.monotonic() + linger
            while waiting < connections:
                entries.append(self._entries.get(timeout=max(end - time.monotonic(), 0)))
                waiting += bool(entries[-1].confirmation)
        return entries + [self._entries.get() for _ in range(self._entries.qsize())]


def write(changes: Sequence[Change]) -> set[Claim]:
    """Returns the claims whose hand-off is marked."""
    others = [change.claim for change in changes if not isinstance(change, Outcome)]
    outcomes.record([change for change in changes if isinstance(change, Outcome)], others)
    released = [change for change in changes if isinstance(change, Released)]
    for (until, outage), alike in grouped(((each.until, each.outage), each.claim) for each in released).items():
        claims.release(alike, until, outage)
    retried = [change.claim for change in changes if isinstance(change, Outcome) and change.status == Status.PENDING]
    if waiting_again := retried + [change.claim for change in released]:
        following.catch_up([claim.id for claim in waiting_again])
    for change in changes:
        if isinstance(change, CopyReplies):
            outcomes.replace_note(change.claim, change.unconfirmed, change.note)
    return claims.mark([change for change in changes if isinstance(change, HandOff)], clock.now())


def committed(work: Callable[[], T]) -> T:
    """Repeats the work until its commit is confirmed. Raises only errors that waiting cannot cure."""
    pause = 0.05
    while True:
        try:
            result = work()
            db.session.commit()
            return result
        except DBAPIError as error:
            db.session.close()
            if not is_passing(error):
                raise
            logger.warning("The database did not confirm, trying again: %s", cause_of(error))
            time.sleep(pause)
            pause = min(pause * 2, 2)
