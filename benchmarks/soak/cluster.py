"""The processes under test, and a process manager that starts again any that ends."""

import os
import re
import signal
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from threading import Lock

LEASE_SECONDS = 2
CONNECTIONS = 2  # of each worker
# Before it has said this, a process is right to end if the database is down.
_STARTED = re.compile("Worker started|Scheduler started|Listening on")


class Cluster:
    def __init__(self, deployment, postgresql, redis, sink, workers, marking=True):
        self.deployment, self.postgresql, self.redis, self.sink = deployment, postgresql, redis, sink
        self.crashes = []
        self.resends = Counter()  # by email id
        self.forgotten = set()  # the buyers whose email's outcome a restore took away
        self._lock = Lock()
        self._processes = {}
        self._told_to_end = set()
        self._commands = {
            "web": (("web", "--port", deployment.port), {}),
            "scheduler": (("scheduler",), {}),
        } | {
            f"worker {number}": (("worker",), {"SMTP_URL": f"smtp://127.0.0.1:{sink.listen(f'worker {number}')}"})
            for number in range(workers)
        }
        # The scheduler only asks whether a mail server is set.
        deployment.variables["SMTP_URL"] = f"smtp://127.0.0.1:{sink.listen()}"
        if not marking:
            deployment.command = (sys.executable, Path(__file__).with_name("unmarked.py"))
        for name in self._commands:
            self._start(name)

    @property
    def names(self):
        return list(self._processes)

    def has_started(self):
        return all(_STARTED.search(process.output()) for process in self._processes.values())

    def signal(self, name, number):
        with self._lock:
            process = self._processes[name]
            if number in (signal.SIGKILL, signal.SIGTERM):
                self._told_to_end.add(process)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, number)
            return process

    def restart_ended(self):
        with self._lock:
            for name, process in self._processes.items():
                if process.poll() is not None:
                    self._check_end(name, process)
                    self._start(name)

    def stop_workers(self):
        """What a worker that was frozen or stalled still has to send or to record, it does before it ends."""
        workers = {name: self.signal(name, signal.SIGTERM) for name in self._processes if name.startswith("worker")}
        for name, process in workers.items():
            process.wait(30)
            self._check_end(name, process)

    def _check_end(self, name, process):
        as_told = process in self._told_to_end and process.returncode <= 0  # cleanly, or by the signal
        if not as_told and _STARTED.search(process.output()):
            self.crashes.append(f"{name} ended with status {process.returncode}: {process.output()[-1000:]}")

    def _start(self, name):
        arguments, variables = self._commands[name]
        self._processes[name] = self.deployment.start(*arguments, **variables)
