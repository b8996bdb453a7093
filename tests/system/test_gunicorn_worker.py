import select
import shutil
import socket
import sys
import time
from pathlib import Path

from tests.support.deployment import Deployment
from tests.support.servers import is_listening, wait_until

CHECKOUT = Path(__file__).parents[2]
STALL_SECONDS = 3
POST = b"POST /api/v1/events HTTP/1.1\r\nHost: pm\r\nConnection: close\r\nContent-Length: 5\r\n\r\n"


def test_clients_that_stall_are_cut_off_and_keep_nobody_waiting_but_a_slow_one_is_served(tmp_path):
    for name in ("wsgi.py", "gunicorn.conf.py"):
        shutil.copy(CHECKOUT / name, tmp_path)
    with (tmp_path / "gunicorn.conf.py").open("a") as config:
        config.write(f"from pm.system import gunicorn_worker\ngunicorn_worker.STALL_SECONDS = {STALL_SECONDS}\n")
    (tmp_path / "csv.py").write_text("raise SystemExit('it was run')")

    def client(first_bytes):
        connection = socket.create_connection(("127.0.0.1", site.port), timeout=30)
        connection.sendall(first_bytes)
        return connection

    with Deployment(tmp_path) as site:
        site.run("migrate")
        site.command = [Path(sys.executable).with_name("gunicorn")]
        site.start("wsgi:app", "--bind", f"127.0.0.1:{site.port}", "--no-control-socket")
        wait_until(lambda: is_listening(site.port), "gunicorn")
        assert site.http.get("/healthz").status_code == 200

        stalled = [client(start) for start in (b"P", POST + b"{") for _ in range(8)]
        assert site.http.post("/api/v1/events", json={}).status_code == 401
        assert not [each for each in stalled if has_answer(each)]

        slow = client(POST)
        for byte in b"[   ]":
            time.sleep(STALL_SECONDS / 4)
            slow.sendall(bytes([byte]))
        assert slow.recv(12) == b"HTTP/1.1 401"
        assert [each.recv(12) for each in stalled] == [b""] * 8 + [b"HTTP/1.1 400"] * 8
        assert "Traceback" not in site.output()


def has_answer(connection):
    return bool(select.select([connection], [], [], 0)[0])
