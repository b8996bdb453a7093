"""`pm` as the soak runs it: forked from a process that has imported it, which spares each start seconds of CPU."""

import gc
import multiprocessing
import os
from contextlib import suppress
from datetime import timedelta
from threading import Lock
from unittest.mock import patch

from pm import cli
from pm.web import BLUEPRINTS
from tests.support.servers import wait_until

LEASE_SECONDS = 1
# These waits have no setting, and last from ten seconds to hours. A shorter one only makes an overlap more likely.
_SHORT_WAITS = {
    "pm.jobs.scheduler.LOCK_SECONDS": 1,
    "pm.jobs.scheduler.STEP_LOCK_SECONDS": 2,
    "pm.outbox.relay_trouble.outages.PAUSES": (timedelta(seconds=1), timedelta(seconds=2)),
    "pm.webhooks.posting.LEASE": timedelta(seconds=2),
    "pm.webhooks.posting.RETRY_DELAYS": (timedelta(seconds=1),) * 100,
}
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [__name__, "pm.app", "psycopg", "sqlalchemy.dialects.postgresql.psycopg"]
    + [f"pm.cli.{name}" for name in cli.COMMANDS]
    + [f"pm.web.{name}" for name in BLUEPRINTS]
)
_asking = Lock()  # an exit status can be read only once, and starting a process reads those of the others


class Process:
    """In a process group of its own."""

    def __init__(self, arguments, variables, log, marking=True):
        log.touch()
        self.output = log.read_text
        self._fork = _forks.Process(target=_run, args=(list(map(str, arguments)), variables, log, marking))
        with _asking:
            self._fork.start()
        self._pid, self._status = self._fork.pid, None

    def status(self):
        """None while it runs."""
        with _asking:
            if self._status is None and (status := self._fork.exitcode) is not None:
                self._status = status
                self._fork.close()  # or a long run would use up its file descriptors
            return self._status

    def wait(self):
        wait_until(lambda: self.status() is not None, "a process to end", seconds=120)
        return self.status()

    def signal(self, number):
        if self.status() is None:
            try:
                os.killpg(self._pid, number)
            except ProcessLookupError:  # it has yet to make its group, or has just ended
                with suppress(ProcessLookupError):
                    os.kill(self._pid, number)


def _run(arguments, variables, log, marking):
    gc.disable()  # as `pm.__main__` does
    os.setpgid(0, 0)
    os.chdir(log.parent)
    os.environ.clear()
    os.environ.update(variables)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    for name, wait in _SHORT_WAITS.items():
        patch(name, wait).start()
    if not marking:
        patch("pm.outbox.protocol.claims.mark", lambda hand_offs, _now: {each.claim for each in hand_offs}).start()
    cli.main(arguments)
