"""Real servers on free loopback ports, for the tests and the benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg


class NotInstalled(Exception):
    pass


def free_port():
    """Below the range that the kernel hands to clients, so that none takes it while a server restarts."""
    while True:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port := 12_000 + secrets.randbelow(20_000)))
            except OSError:
                continue
            return port


def wait_until(condition, what="the condition", seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(*names):
    path = os.pathsep.join(
        [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    )
    if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return found
    raise NotInstalled(f"{names[0]} is not installed; tests/install-servers.sh names the command")


class Server:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class PostgreSQL(Server):
    def __init__(self, durable=False):
        self.bin = Path(program("initdb")).resolve().parent
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="pm-postgresql-")
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if durable else 'off'}"
        self._run("initdb", "--username=pm", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", self.options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        name = f"pm_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, name):
        return f"postgresql://pm@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        command = [self.bin / name, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


class Process(Server):
    user = None

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=self.folder, user=self.user, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None, self.command[0])
        assert self.process.poll() is None

    def stop(self):
        self.process.kill()
        self.process.wait()


class PgBouncer(Process):
    """In transaction mode. It hands its sessions out in turns, and wipes each after every transaction."""

    def __init__(self, postgresql):
        self.command = [program("pgbouncer"), "--quiet", "pgbouncer.ini"]
        self.port, self.user = free_port(), postgresql.user
        self.folder = tempfile.mkdtemp(prefix="pm-pgbouncer-")
        Path(self.folder).chmod(0o755)
        Path(self.folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgresql.port} user=pm\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\nserver_reset_query_always = 1\n"
        )
        self.url = postgresql.new_database().replace(f":{postgresql.port}/", f":{self.port}/")


class Redis(Process):
    def __init__(self, *options):
        self.program = program("redis-server", "valkey-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.folder = tempfile.mkdtemp(prefix="pm-redis-")
        self.command = [self.program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", "", *options]
