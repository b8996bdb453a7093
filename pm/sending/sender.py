"""One run of the sender. This thread claims, loads, renders and commits; a thread for each connection transmits."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event, Thread

from pm.environment import environment
from pm.extensions.database import db
from pm.extensions.paging import grouped
from pm.extensions.reason import Reason
from pm.outbox.models import Status
from pm.outbox.protocol import claims
from pm.outbox.protocol.claiming import SendBatch, claim
from pm.outbox.protocol.claims import Claim, HandOff
from pm.outbox.protocol.expiry import expire_leases
from pm.outbox.protocol.holds import usable_servers
from pm.outbox.protocol.outcomes import Outcome
from pm.outbox.relay_trouble import outages
from pm.sending import commit_queue
from pm.sending.commit_queue import Change, CommitQueue, Entry, committed
from pm.sending.lane import Lane
from pm.sending.outage_policy import update_outage
from pm.sending.partial_records import write_or_split
from pm.sending.prepared_email import PreparedEmail
from pm.sending.preparing import Released, prepare
from pm.sending.smtp_session import ANSWER_SECONDS, MESSAGE_SECONDS
from pm.stores.mail_server import MailServer
from pm.stores.settings import settings

CLAIM_SECONDS = 2  # of work, at the rate of the run so far
MAX_CLAIM = 200
LINGER_SECONDS = 0.02  # at most, for other connections to join a commit; never longer than the last commit took
RENDER_SECONDS = 0.5  # for each claim; meanwhile nothing is committed
OVERTIME_SECONDS = MESSAGE_SECONDS + ANSWER_SECONDS  # the longest wait for one message; a job's timeout allows two


@dataclass
class Summary:
    outcomes: Counter[Status] = field(default_factory=Counter)  # Pending counts those to be tried again
    outages: dict[int, Reason] = field(default_factory=dict)  # why emails were held back, by server
    accepting: set[int] = field(default_factory=set)  # the servers that took an email
    taken_back: int = 0  # emails that were counted as Failed, perhaps by an earlier run, and wait again


def send_due(
    stop: Event | None = None,
    seconds: float = float("inf"),
    batch: SendBatch | None = None,
    on_outcome: Callable[[Outcome], None] = lambda outcome: None,
) -> Summary:
    """Sends until nothing is due, the rate limit or the batch is used up, or the time is over.

    Once `stop` is set, it finishes the messages that are handed over, and frees the rest.
    """
    expire_leases()
    servers = [server for server in usable_servers() if not (batch and server.id in batch.left_out)]
    random.shuffle(servers)  # only the first to claim is idle, and can take an email that must go alone
    outages.end_if_nothing_waits()
    connections = settings().smtp_connections
    db.session.commit()
    return _Run(servers, connections, stop or Event(), seconds, batch, on_outcome).run()


class _Run:
    def __init__(
        self,
        servers: Sequence[MailServer],
        connections: int,
        stop: Event,
        seconds: float,
        batch: SendBatch | None,
        on_outcome: Callable[[Outcome], None],
    ) -> None:
        self.stop, self.batch, self.on_outcome = stop, batch, on_outcome
        self.started = self.renewed = time.monotonic()
        self.end = self.started + seconds
        self.summary = Summary()
        self.commit_queue = CommitQueue()
        self.lanes = [Lane(server, connections, self.commit_queue, self._is_over) for server in servers]
        self.held: dict[Claim, Lane] = {}
        self.linger = 0.0

    def run(self) -> Summary:
        try:
            while self._refill_lanes():
                for lane in self.lanes:
                    lane.dispatch()
                busy = max(min(len(lane.threads), len(lane.held)) for lane in self.lanes)
                self._commit(self.commit_queue.collect(timeout=0.2, connections=busy, linger=self.linger))
                self._renew_leases()
                if not all(thread.is_alive() for thread in self._threads()):
                    # Its email would be held for ever. Its lease expires, as when a worker is killed.
                    raise RuntimeError("A connection's thread has died")
        finally:
            self.commit_queue.closed = True
            for lane in self.lanes:
                lane.close()
        for thread in self._threads():
            thread.join()
        return self.summary

    def _threads(self) -> list[Thread]:
        return [thread for lane in self.lanes for thread in lane.threads]

    def _is_over(self, lane: Lane) -> bool:
        """While the run has to wait for one server's answer anyway, the others go on past its end.

        An email that they take then prolongs nothing, or two slow servers would keep each other going.
        """
        now = time.monotonic()
        if self.stop.is_set() or lane.server.id in self.summary.outages or now > self.end + OVERTIME_SECONDS:
            return True
        return now > self.end and not any(each.is_stalled(self.end) for each in self.lanes if each is not lane)

    def _refill_lanes(self) -> bool:
        """Returns whether there is more to do."""
        for lane in sorted(self.lanes, key=lambda lane: lane.next_claim):
            if self._is_over(lane):
                lane.release_waiting()
            elif not self.held or self._may_claim_more(lane):
                self._refill(lane)
        return bool(self.held)

    def _may_claim_more(self, lane: Lane) -> bool:
        """It claims before its connections run out of emails."""
        if lane.backlog or time.monotonic() < lane.next_claim:
            return False
        return not any(each.expired_leases for each in self.held)

    def _refill(self, lane: Lane) -> None:
        began = time.monotonic()
        rate = lane.outcomes / max(began - self.started, 0.1)
        most = min(MAX_CLAIM, max(2 * lane.connections, int(rate * CLAIM_SECONDS)))
        claimed = committed(lambda: claim(most, idle=not self.held, batch=self.batch, server_id=lane.server.id))
        now = time.monotonic()
        # Finding nothing can take long behind another server's backlog, and may cost only a tenth of the time.
        lane.next_claim = now + (0 if len(claimed) == most else 0.5 if claimed else max(0.5, 10 * (now - began)))
        if not claimed:
            return
        lane.moved_at = now
        lane.held |= dict.fromkeys(claimed, began)
        self.held |= dict.fromkeys(claimed, lane)
        if self.batch:
            for each in claimed:
                self.batch.allowance.take(1, each.bulk)
        self._render_ahead(lane, committed(lambda: prepare(claimed)))

    def _render_ahead(self, lane: Lane, prepared: Sequence[PreparedEmail | Outcome | Released]) -> None:
        """Renders what it has time for: in one go, that is far quicker than in turns with the connections' threads."""
        end = time.monotonic() + RENDER_SECONDS
        for each in prepared:
            if isinstance(each, PreparedEmail):
                lane.backlog.append(each.rendered_ahead() if time.monotonic() < end else each)
            else:
                self.commit_queue.conclude(each)

    def _commit(self, entries: Sequence[Entry]) -> None:
        stopping, began = self.stop.is_set(), time.monotonic()
        changes = [entry.change for entry in entries if not (stopping and isinstance(entry.change, HandOff))]
        marked = write_or_split(self._write, changes) if changes else set()
        self.linger = min(time.monotonic() - began, LINGER_SECONDS)
        for entry in entries:
            lane = self.held[entry.change.claim]
            if entry.confirmation:
                entry.confirmation.put(isinstance(entry.change, Outcome) or entry.change.claim in marked)
            if entry.last:
                del self.held[entry.change.claim]
                del lane.held[entry.change.claim]
                lane.moved_at = time.monotonic()
            if isinstance(entry.change, Outcome):
                self._report(entry.change, lane)

    def _write(self, changes: Sequence[Change]) -> set[Claim]:
        by_lane = grouped((self.held[change.claim], change) for change in changes)
        lanes = sorted(by_lane, key=lambda lane: lane.server.id)  # all workers lock the outages in one order
        marked, updates = committed(
            lambda: (commit_queue.write(changes), [update_outage(by_lane[lane], lane.server) for lane in lanes])
        )
        for lane, update in zip(lanes, updates, strict=True):
            if update.outage:
                self.summary.outages[lane.server.id] = update.outage
            self.summary.taken_back += update.taken_back
        return marked

    def _report(self, outcome: Outcome, lane: Lane) -> None:
        lane.outcomes += 1
        self.summary.outcomes[outcome.status] += 1
        if outcome.status == Status.SENT:
            self.summary.accepting.add(lane.server.id)
        self.on_outcome(outcome)

    def _renew_leases(self) -> None:
        if self.held and time.monotonic() > self.renewed + environment().lease_seconds / 4:
            self.renewed = time.monotonic()
            committed(lambda: claims.renew(list(self.held)))
