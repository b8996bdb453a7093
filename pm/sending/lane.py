"""One mail server's part of a run: its emails and its connections. So a server that is down or slow holds no other."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread

from pm.outbox import reasons
from pm.outbox.protocol.claims import Claim
from pm.rendering.attachments import distinct_files
from pm.sending.commit_queue import CommitQueue, committed
from pm.sending.connection_worker import ConnectionWorker
from pm.sending.mime import EncodedPdf, encode_pdfs
from pm.sending.prepared_email import PreparedEmail
from pm.sending.preparing import Released
from pm.sending.smtp import SmtpTransport
from pm.stores.mail_server import MailServer

STALL_SECONDS = 2


class Lane:
    def __init__(
        self, server: MailServer, connections: int, commit_queue: CommitQueue, is_over: Callable[["Lane"], bool]
    ) -> None:
        self.server, self.connections, self.commit_queue, self._is_over = server, connections, commit_queue, is_over
        self.held: dict[Claim, float] = {}  # each with the time of its claim
        self.backlog: deque[PreparedEmail] = deque()
        self.outcomes = 0
        self.next_claim = 0.0
        self.moved_at = time.monotonic()  # when it last took or finished an email
        self.threads: list[Thread] = []
        self._queue: SimpleQueue[tuple[PreparedEmail, list[EncodedPdf]] | None] = SimpleQueue()
        self._spare_connections = Semaphore(0)
        self._ended = Event()

    def dispatch(self) -> None:
        """Hands out only what the connections are about to need, since an email with its PDFs can be large."""
        emails = [self.backlog.popleft() for _ in range(min(len(self.backlog), self.connections - self._queue.qsize()))]
        if emails:
            for email, pdfs in zip(emails, committed(lambda: list(map(_pdfs_of, emails))), strict=True):
                if isinstance(pdfs, LookupError):
                    self.commit_queue.conclude(email.failed(reasons.UNEXPECTED.with_detail(pdfs)))
                else:
                    self._queue.put((email, pdfs))
        if lacking := range(len(self.threads), min(self.connections, len(self.held))):
            for transport in committed(lambda: [SmtpTransport(self.server) for _ in lacking]):
                self._start(transport)

    def is_stalled(self, claimed_before: float) -> bool:
        """Whether it is stuck with an email that it took before that time."""
        is_idle = self.moved_at < time.monotonic() - STALL_SECONDS
        return is_idle and any(at < claimed_before for at in self.held.copy().values())  # any thread may ask

    def release_waiting(self) -> None:
        while self.backlog:
            self.commit_queue.conclude(Released(self.backlog.pop().claim))
        with suppress(Empty):  # every connection may be waiting for a slow answer
            while load := self._queue.get_nowait():
                self.commit_queue.conclude(Released(load[0].claim))

    def close(self) -> None:
        self._ended.set()
        for _ in self.threads:
            self._queue.put(None)

    def _start(self, transport: SmtpTransport) -> None:
        worker = ConnectionWorker(transport, self.commit_queue, self._spare_connections)
        if self.threads:
            self._spare_connections.release()
        self.threads.append(Thread(target=self._run_connection, args=(worker,), daemon=True))
        self.threads[-1].start()

    def _run_connection(self, worker: ConnectionWorker) -> None:
        while load := self._queue.get():
            if self._ended.is_set() or self._is_over(self):
                self.commit_queue.conclude(Released(load[0].claim))
            elif not worker.deliver(*load):
                worker.transport.close()
                self._queue.put(load)
                self._ended.wait()  # a thread that ends early counts as dead
        worker.transport.close()


def _pdfs_of(email: PreparedEmail) -> list[EncodedPdf] | LookupError:
    try:
        return encode_pdfs(distinct_files(email.context.attached_files))
    except LookupError as error:  # taken off the rule a moment ago
        return error
