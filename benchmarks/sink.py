"""A mail server on loopback that counts what arrives, and springs traps at the steps of SMTP."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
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
        self.bytes = 0
        self.traps = []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def listen(self, owner=None):
        """Gives a new port. One for each worker tells whose connection a trap has caught."""
        port = free_port()
        serving = asyncio.start_server(partial(self._serve, owner), "127.0.0.1", port, limit=2**25, backlog=256)
        asyncio.run_coroutine_threadsafe(serving, self._loop).result()
        return port

    def accept(self, recipient):
        """Called just before the sender learns of it."""

    async def take(self, recipient, message):
        self.bytes += len(message)
        self.arrivals[recipient] += 1
        self.arrived_at[recipient] = time.perf_counter()

    async def _serve(self, owner, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            writer.write(b"220 sink\r\n")
            while line := await reader.readline():
                step = line[:4].decode().upper()
                await self._keep_waiting(step, owner)
                if step == "RCPT":
                    self.accept(recipient := line.decode().partition("<")[2].partition(">")[0])
                writer.write(_REPLIES.get(step, _OK))
                if step == "DATA":
                    await self.take(recipient, await reader.readuntil(b"\r\n.\r\n"))
                    await self._keep_waiting("END", owner)
                    writer.write(_OK)
        writer.close()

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
