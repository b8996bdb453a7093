"""A mail server on loopback that counts what arrives, and springs traps at the steps of SMTP."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from tests.support.servers import free_port

STEPS = ("EHLO", "MAIL", "RCPT", "DATA", "END")  # END answers the final dot
_OK = b"250 OK\r\n"
_REPLIES = {"EHLO": b"250-sink\r\n250-PIPELINING\r\n250 8BITMIME\r\n", "DATA": b"354 Go on\r\n", "QUIT": b"221 Bye\r\n"}


@dataclass(eq=False)
class Trap:
    step: str
    spares: int  # so many commands pass first
    action: Callable[[object], None]  # is given the port's owner; the answer waits for it, and an OSError hangs up


class Sink:
    def __init__(self, latency=0.0):
        self.latency = latency
        self.arrivals = Counter()
        self.arrived_at = {}
        self.traps = []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def listen(self, owner=None):
        """Gives a new port. One for each worker tells whose connection a trap has caught."""
        port = free_port()
        serving = self._loop.create_server(lambda: _Client(partial(self._serve, owner)), "127.0.0.1", port, backlog=256)
        asyncio.run_coroutine_threadsafe(serving, self._loop).result()
        return port

    def accept(self, recipient):
        """Called just before the sender learns of it."""

    async def take(self, recipient, message):
        """The message is a view of the connection's buffer, which the next command overwrites."""
        self.arrivals[recipient] += 1
        self.arrived_at[recipient] = time.perf_counter()

    async def _serve(self, owner, client, transport):
        with closing(transport), suppress(OSError):
            transport.write(b"220 sink\r\n")
            while True:
                replies = []  # pipelined commands are answered in one write, as RFC 2920 recommends
                for line in bytes(await client.read_through(b"\r\n")).splitlines():
                    step = line[:4].decode().upper()
                    await self._keep_waiting(step, owner)
                    if step == "RCPT":
                        self.accept(recipient := line.decode().partition("<")[2].partition(">")[0])
                    replies.append(_REPLIES.get(step, _OK))
                transport.write(b"".join(replies))
                if step == "DATA":
                    await self.take(recipient, await client.read_through(b"\r\n.\r\n"))
                    await self._keep_waiting("END", owner)
                    transport.write(_OK)

    async def _keep_waiting(self, step, owner):
        for trap in [each for each in self.traps if each.step == step]:
            trap.spares -= 1
            if trap.spares == -1:
                try:
                    await asyncio.to_thread(trap.action, owner)
                finally:
                    self.traps.remove(trap)
        if step == "END" and self.latency:
            await asyncio.sleep(self.latency)


class _Client(asyncio.BufferedProtocol):
    """The sink shares its cores with the senders, and a stream would search a PDF and copy it three times."""

    def __init__(self, serve):
        self._serve, self._buffer, self._filled = serve, bytearray(2**14), 0
        self._changed, self._is_gone = asyncio.Event(), False

    async def read_through(self, end):
        """Everything up to the client's pause for an answer."""
        while not self._buffer.endswith(end, 0, self._filled):
            if self._is_gone:
                raise ConnectionError
            self._changed.clear()
            await self._changed.wait()
        filled, self._filled = self._filled, 0
        return memoryview(self._buffer)[:filled]

    def connection_made(self, transport):
        self._serving = asyncio.create_task(self._serve(self, transport))

    def get_buffer(self, _size):
        if self._filled == len(self._buffer):
            self._buffer = self._buffer * 2
        return memoryview(self._buffer)[self._filled :]

    def buffer_updated(self, count):
        self._filled += count
        self._changed.set()

    def connection_lost(self, _error):
        self._is_gone = True
        self._changed.set()
