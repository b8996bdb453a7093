"""The product as an operator runs it: real `pm` processes on a data folder of their own."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.servers import free_port, is_listening, wait_until

_OURS = ("PM_", "DATABASE_URL", "REDIS_URL", "SMTP_URL", "SECRET_KEY")


class Deployment:
    def __init__(self, folder, command=(sys.executable, "-m", "pm"), **variables):
        self.folder, self.command = Path(folder), command
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
        self.variables |= {"PM_DATA_DIR": str(self.folder / "data"), "SECRET_KEY": "the key for the tests"} | variables
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        limits = httpx.Limits(keepalive_expiry=0.5)  # gunicorn closes an idle connection after two seconds
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60, limits=limits)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.http.close()
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        print(self.output()[-5000:] if failure else "", end="")

    def run(self, *arguments, check=True, input=None):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(command, env=self.variables, cwd=self.folder, capture_output=True, text=True, input=input)
        assert not (check and done.returncode), done.stderr
        return done

    def start(self, *arguments, **variables):
        """In a process group of its own, which ends with the deployment."""
        with (path := self.folder / f"{len(self.processes):03}.log").open("w") as log:
            options = {"env": self.variables | variables, "cwd": self.folder, "stdout": log, "stderr": log}
            process = subprocess.Popen([*self.command, *map(str, arguments)], process_group=0, **options)
        process.output = path.read_text
        self.processes.append(process)
        return process

    def serve(self, *arguments):
        """Starts `pm up` or `pm web`, and waits until it listens."""
        process = self.start(*arguments, "--port", self.port)
        wait_until(lambda: is_listening(self.port) or process.poll() is not None, "the web process")
        assert process.poll() is None, self.output()
        return process

    def set_up(self, toml):
        (self.folder / "setup.toml").write_text(toml)
        self.run("migrate")
        self.run("import", "setup.toml")

    def log(self, *arguments):
        return json.loads(self.run("log", "--format", "json", *arguments).stdout)

    def output(self):
        return "".join(process.output() for process in self.processes)
