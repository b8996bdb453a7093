"""gunicorn's threaded worker, protected against clients that stall."""

import errno
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Semaphore
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

STALL_SECONDS = 15  # without a byte of the request
READING_SECONDS = 60  # for a client to take another byte of a long answer
LONG_ANSWER_BYTES = 64 * 1024
LINGER_SECONDS = 2  # for a client to read its last answer
WAITING_THREADS = 100
DOWNLOAD_TURNS = 2


class _Client(socket.socket):
    turn: Semaphore | None = None
    download_turns: Semaphore | None = None

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        timeout = self.gettimeout()
        self.settimeout(STALL_SECONDS if timeout is None else timeout)
        try:
            with self._giving_way():
                return super().recv(size, flags)
        except TimeoutError:
            self.shutdown(socket.SHUT_RD)  # no later read waits again
            # gunicorn and Werkzeug take this error for a client that has gone, and log no traceback.
            raise ConnectionResetError(errno.ECONNRESET, "The client has stalled") from None
        finally:
            self.settimeout(timeout)

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        """From its first piece on, a download takes turns with downloads only, and so holds up no other request."""
        if len(data) < LONG_ANSWER_BYTES:
            super().sendall(data, flags)
            return
        timeout, unsent = self.gettimeout(), memoryview(data)
        self.settimeout(READING_SECONDS)
        try:
            with self._giving_way():
                self.turn = self.turn and self.download_turns
                while unsent:
                    unsent = unsent[self.send(unsent, flags) :]
        except TimeoutError:
            raise ConnectionResetError(errno.ECONNRESET, "The client has stalled") from None
        finally:
            self.settimeout(timeout)

    @contextmanager
    def _giving_way(self) -> Iterator[None]:
        if self.turn:
            self.turn.release()
        try:
            yield
        finally:
            if self.turn:
                self.turn.acquire()


class Worker(ThreadWorker):
    """`threads` requests have a turn at once. One that waits for its client gives up its turn meanwhile."""

    def get_thread_pool(self) -> ThreadPoolExecutor:
        self._turns, self._download_turns = Semaphore(self.cfg.threads), Semaphore(DOWNLOAD_TURNS)
        return ThreadPoolExecutor(self.cfg.threads + WAITING_THREADS)

    def enqueue_req(self, conn: Any) -> None:
        if type(conn.sock) is socket.socket:
            conn.sock = _Client(fileno=conn.sock.detach())
        super().enqueue_req(conn)

    def handle(self, conn: Any) -> Any:
        if not (stays_open := super().handle(conn)):
            # gunicorn would linger in its main loop, where every other client waits for it.
            with suppress(OSError):
                conn.sock.shutdown(socket.SHUT_WR)
                conn.sock.settimeout(LINGER_SECONDS)
                conn.sock.recv(65_536)
                conn.sock.shutdown(socket.SHUT_RD)
        return stays_open

    def handle_request(self, req: Any, conn: Any) -> Any:
        self._turns.acquire()
        conn.sock.turn, conn.sock.download_turns = self._turns, self._download_turns
        try:
            return super().handle_request(req, conn)
        finally:
            conn.sock.turn.release()
            conn.sock.turn = None
