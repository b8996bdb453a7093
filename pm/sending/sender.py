"""One run of the sender. This thread claims, loads, renders and commits; a thread for each connection transmits."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread

from pm.environment import environment
from pm.extensions.database import db
from pm.extensions.reason import Reason
from pm.outbox import reasons
from pm.outbox.models import Status
from pm.outbox.protocol import claims, holds
from pm.outbox.protocol.claiming import SendBatch, claim
from pm.outbox.protocol.claims import Claim
from pm.outbox.protocol.expiry import expire_leases
from pm.outbox.protocol.outcomes import Outcome
from pm.outbox.relay_trouble import outages
from pm.rendering.attachments import distinct_files
from pm.sending import commit_queue, outage_policy
from pm.sending.commit_queue import Change, CommitQueue, Entry, HandOff, committed
from pm.sending.connection_worker import ConnectionWorker
from pm.sending.mime import EncodedPdf, encode_pdfs
from pm.sending.partial_records import write_or_split
from pm.sending.prepared_email import PreparedEmail
from pm.sending.preparing import Released, prepare
from pm.sending.smtp import SmtpTransport
from pm.stores.mail_server import MailServer, mail_server
from pm.stores.settings import settings

CLAIM_SECONDS = 2  # of work, at the rate of the run so far
MAX_CLAIM = 200
RENDER_SECONDS = 0.5  # for each claim; meanwhile nothing is committed


@dataclass
class Summary:
    outcomes: Counter[Status] = field(default_factory=Counter)  # Pending counts those to be tried again
    outage: Reason | None = None  # why emails were held back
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
    server = None if holds.mail_server_hold() else mail_server()
    outages.end_if_nothing_waits()
    connections = settings().smtp_connections
    db.session.commit()
    if not server:
        return Summary()
    return _Run(server, connections, stop or Event(), seconds, batch, on_outcome).run()


class _Run:
    def __init__(
        self,
        server: MailServer,
        connections: int,
        stop: Event,
        seconds: float,
        batch: SendBatch | None,
        on_outcome: Callable[[Outcome], None],
    ) -> None:
        self.server, self.connections, self.stop, self.batch = server, connections, stop, batch
        self.on_outcome = on_outcome
        self.started = self.renewed = time.monotonic()
        self.end = self.started + seconds
        self.next_claim = self.started
        self.summary = Summary()
        self.commit_queue = CommitQueue()
        self.held: set[Claim] = set()
        self.backlog: deque[PreparedEmail] = deque()
        self.queue: SimpleQueue[tuple[PreparedEmail, list[EncodedPdf]] | None] = SimpleQueue()
        self.threads: list[Thread] = []
        self.spare_connections = Semaphore(0)
        self.ended = Event()

    def run(self) -> Summary:
        try:
            while self._refill() or self.held:
                self._dispatch()
                self._commit(self.commit_queue.collect(timeout=0.2))
                self._renew_leases()
                if not all(thread.is_alive() for thread in self.threads):
                    # Its email would be held for ever. Its lease expires, as when a worker is killed.
                    raise RuntimeError("A connection's thread has died")
        finally:
            self.end, self.commit_queue.closed = 0, True
            self.ended.set()
            for _ in self.threads:
                self.queue.put(None)
        for thread in self.threads:
            thread.join()
        return self.summary

    def _is_over(self) -> bool:
        return self.stop.is_set() or self.summary.outage is not None or time.monotonic() > self.end

    def _refill(self) -> bool:
        """Claims more before the connections run out of emails, and returns whether there were more."""
        if self._is_over():
            while self.backlog:
                self.commit_queue.conclude(Released(self.backlog.pop().claim))
            with suppress(Empty):  # every connection may be waiting for a slow answer
                while load := self.queue.get_nowait():
                    self.commit_queue.conclude(Released(load[0].claim))
            return False
        if self.held and (
            self.backlog or time.monotonic() < self.next_claim or any(each.expired_leases for each in self.held)
        ):
            return False
        rate = self.summary.outcomes.total() / max(time.monotonic() - self.started, 0.1)
        most = min(MAX_CLAIM, max(2 * self.connections, int(rate * CLAIM_SECONDS)))
        claimed = committed(lambda: claim(most, idle=not self.held, batch=self.batch))
        self.next_claim = time.monotonic() + (0.5 if len(claimed) < most else 0)
        self.held.update(claimed)
        if self.batch:
            for each in claimed:
                self.batch.allowance.take(1, each.bulk)
        if claimed:
            self._render_ahead(committed(lambda: prepare(claimed)))
        return bool(claimed)

    def _render_ahead(self, prepared: Sequence[PreparedEmail | Outcome | Released]) -> None:
        """Renders what it has time for: in one go, that is far quicker than in turns with the connections' threads."""
        end = time.monotonic() + RENDER_SECONDS
        for each in prepared:
            if isinstance(each, PreparedEmail):
                self.backlog.append(each.rendered_ahead() if time.monotonic() < end else each)
            else:
                self.commit_queue.conclude(each)

    def _dispatch(self) -> None:
        """Hands out only what the connections are about to need, since an email with its PDFs can be large."""
        emails = [self.backlog.popleft() for _ in range(min(len(self.backlog), self.connections - self.queue.qsize()))]
        if emails:
            for email, pdfs in zip(emails, committed(lambda: list(map(_pdfs_of, emails))), strict=True):
                if isinstance(pdfs, LookupError):
                    self.commit_queue.conclude(email.failed(reasons.UNEXPECTED.with_detail(pdfs)))
                else:
                    self.queue.put((email, pdfs))
        while len(self.threads) < min(self.connections, len(self.held)):
            transport = committed(lambda: SmtpTransport(self.server))
            worker = ConnectionWorker(transport, self.commit_queue, self.spare_connections)
            if self.threads:
                self.spare_connections.release()
            self.threads.append(Thread(target=self._run_connection, args=(worker,), daemon=True))
            self.threads[-1].start()

    def _run_connection(self, worker: ConnectionWorker) -> None:
        while load := self.queue.get():
            if self._is_over():
                self.commit_queue.conclude(Released(load[0].claim))
            elif not worker.deliver(*load):
                worker.transport.close()
                self.queue.put(load)
                self.ended.wait()  # a thread that ends early counts as dead
        worker.transport.close()

    def _commit(self, entries: Sequence[Entry]) -> None:
        stopping = self.stop.is_set()
        changes = [entry.change for entry in entries if not (stopping and isinstance(entry.change, HandOff))]
        marked = write_or_split(self._write, changes) if changes else set()
        for entry in entries:
            if entry.confirmation:
                entry.confirmation.put(isinstance(entry.change, Outcome) or entry.change.claim in marked)
            if entry.last:
                self.held.discard(entry.change.claim)
            if isinstance(entry.change, Outcome):
                self._report(entry.change)

    def _write(self, changes: Sequence[Change]) -> set[Claim]:
        marked, outage_update = committed(
            lambda: (commit_queue.write(changes), outage_policy.update_outage(changes, self.server))
        )
        self.summary.outage = outage_update.outage or self.summary.outage
        self.summary.taken_back += outage_update.taken_back
        return marked

    def _report(self, outcome: Outcome) -> None:
        self.summary.outcomes[outcome.status] += 1
        self.on_outcome(outcome)

    def _renew_leases(self) -> None:
        if self.held and time.monotonic() > self.renewed + environment().lease_seconds / 4:
            self.renewed = time.monotonic()
            committed(lambda: claims.renew(list(self.held)))


def _pdfs_of(email: PreparedEmail) -> list[EncodedPdf] | LookupError:
    try:
        return encode_pdfs(distinct_files(email.context.attached_files))
    except LookupError as error:  # taken off the rule a moment ago
        return error
