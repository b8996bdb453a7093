"""The processes under test, and a process manager that starts again any that ends."""

import re
import signal
from threading import RLock

from benchmarks.soak.program import Process
from tests.support.servers import wait_until

CONNECTIONS = 2  # of each worker
# Before it has said this, a process is right to end if the database is down.
_STARTED = re.compile("Worker started|Scheduler started|Listening on")


class Cluster:
    def __init__(self, deployment, relay, workers, crashes, marking=True):
        self._deployment, self._crashes, self._marking = deployment, crashes, marking
        self._lock = RLock()
        self._all, self._managed, self._told_to_end = [], {}, set()
        self.workers = [f"worker {number}" for number in range(workers)]
        self._commands = {"web": ("web", "--port", deployment.port), "scheduler": ("scheduler",)}
        self._commands |= dict.fromkeys(self.workers, ("worker",))
        self._ports = {name: relay.listen(name) for name in self._commands}

    def __enter__(self):
        self.start_all()
        return self

    def __exit__(self, failure, *_):
        for process in self._all:
            process.signal(signal.SIGKILL)
            process.wait()
        for name, process in self._managed.items() if failure else ():
            print(f"{name}: {process.output()[-1000:]}")

    def start(self, *arguments, smtp_port_of="scheduler"):
        variables = self._deployment.variables | {"SMTP_URL": f"smtp://127.0.0.1:{self._ports[smtp_port_of]}"}
        with self._lock:
            log = self._deployment.folder / f"{len(self._all):04}.log"
            self._all.append(process := Process(arguments, variables, log, self._marking))
        return process

    def run(self, *arguments):
        process = self.start(*arguments)
        assert process.wait() == 0, process.output()

    def start_all(self):
        def have_started():
            self.restart_ended()
            return all(_STARTED.search(process.output()) for process in self._managed.values())

        wait_until(have_started, "the processes to start", seconds=180)

    def restart_ended(self):
        with self._lock:
            for name, arguments in self._commands.items():
                if name in self._managed and self._managed[name].status() is not None:
                    self._check_end(name, self._managed.pop(name))
                if name not in self._managed:
                    self._managed[name] = self.start(*arguments, smtp_port_of=name)

    def signal(self, name, number):
        with self._lock:
            process = self._managed[name]
            if number in (signal.SIGKILL, signal.SIGTERM):
                self._told_to_end.add(process)
            process.signal(number)
            return process

    def stop_workers(self):
        """What a worker that was frozen or stalled still has to send or to record, it does before it ends."""
        for process in [self.signal(name, signal.SIGTERM) for name in self.workers]:
            process.wait()

    def kill_all(self):
        for name in self._commands:
            self.signal(name, signal.SIGKILL)
        for process in self._all:
            process.signal(signal.SIGKILL)
            process.wait()

    def _check_end(self, name, process):
        as_told = process in self._told_to_end and process.status() <= 0  # cleanly, or by the signal
        if not as_told and _STARTED.search(process.output()):
            self._crashes.append(f"{name} ended with status {process.status()}: {process.output()[-1000:]}")
