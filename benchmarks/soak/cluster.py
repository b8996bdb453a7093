"""The processes under test, and a process manager that starts again any that ends."""

import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen
from threading import Lock

LEASE_SECONDS = 2
CONNECTIONS = 2  # of each worker
START_SECONDS = 15  # a process that starts while the database is down ends within this time, as it should


@dataclass
class _Process:
    popen: Popen
    started_at: float
    struck: bool = False


class Cluster:
    def __init__(self, deployment, postgresql, redis, sink, workers, marking=True):
        self.deployment, self.postgresql, self.redis, self.sink = deployment, postgresql, redis, sink
        self.crashes = []
        self.resends = Counter()  # by email id
        self._lock = Lock()
        self._processes = {}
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

    def signal(self, name, number):
        with self._lock:
            self._processes[name].struck = True
            self._processes[name].popen.send_signal(number)
            return self._processes[name].popen

    def restart_ended(self):
        with self._lock:
            for name, process in self._processes.items():
                if process.popen.poll() is not None:
                    if not process.struck and time.monotonic() > process.started_at + START_SECONDS:
                        self.crashes.append(name)
                    self._start(name)

    def _start(self, name):
        arguments, variables = self._commands[name]
        self._processes[name] = _Process(self.deployment.start(*arguments, **variables), time.monotonic())
