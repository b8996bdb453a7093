"""Runs child processes until told to stop, and starts again any that ends."""

import logging
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pm.jobs.connection import is_recent
from pm.jobs.tasks import stopping
from pm.sending.smtp_session import ANSWER_SECONDS, MESSAGE_SECONDS

logger = logging.getLogger("pm.jobs")
GRACE_SECONDS = MESSAGE_SECONDS + ANSWER_SECONDS + 20  # a worker finishes the message that it has handed over


class Supervisor:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = dict(variables)
        self._children: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}

    def start_pm(self, *arguments: str) -> None:
        self._start((sys.executable, "-P", "-m", "pm", *arguments))  # -P: import nothing from the working folder

    @contextmanager
    def private_redis(self) -> Iterator[str | None]:
        """Starts Redis on a socket that only this user can open. Yields its URL, or None without a recent Redis."""
        if not (program := _recent_redis()):
            yield None
            return
        with TemporaryDirectory(prefix="pm-") as folder:
            socket = Path(folder, "redis")
            options = ("--port", "0", "--unixsocket", str(socket), "--dir", folder, "--save", "", "--logfile", "log")
            self._start(command := (program, *options))
            while not socket.exists() and self._children[command].poll() is None:
                time.sleep(0.02)
            if not socket.exists():
                logger.warning("%s ended at once, with status %s", program, self._children.pop(command).returncode)
                yield None
                return
            try:
                yield f"unix://{socket}"
            finally:
                self.stop([command])

    def watch(self) -> None:
        """Returns once this process has been told to stop."""
        while not stopping.wait(1):
            for command, child in self._children.items():
                if child.poll() is not None:
                    logger.warning("%s ended with status %s. Starting it again", " ".join(command), child.returncode)
                    self._start(command)

    def stop(self, commands: Sequence[tuple[str, ...]] | None = None) -> None:
        """Unless told which, stops our own processes and leaves Redis, which they need to the last."""
        commands = commands or [command for command in self._children if command[0] == sys.executable]
        children = [self._children.pop(command) for command in commands]
        for child in children:
            child.terminate()
        for child in children:
            try:
                child.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()

    def _start(self, command: tuple[str, ...]) -> None:
        # The child inherits the mask. The terminal's signals would reach all at once, and end Redis before its workers.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
        try:
            self._children[command] = subprocess.Popen(command, env=self.variables, stdin=subprocess.DEVNULL)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _recent_redis() -> str | None:
    for program in filter(None, map(shutil.which, ("redis-server", "valkey-server"))):
        if is_recent(subprocess.run([program, "--version"], capture_output=True, text=True).stdout):
            return program
    return None
