import select
import shutil
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.request import urlopen

from pm.app import create_app
from pm.documents.pdfs import MEGABYTE
from pm.extensions.database import db
from pm.extensions.schema import migrate
from pm.rendering.links import Link, PersonalLinks
from tests.support.builders import PDF, make_document, make_rule, placed, report, the_email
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


def test_downloads_whose_clients_stop_reading_keep_nobody_waiting_and_go_on_later(tmp_path):
    content = PDF + bytes(12 * MEGABYTE)  # more than the sockets' buffers hold
    with Deployment(tmp_path) as site:
        with create_app(site.variables).app_context():
            migrate()
            sha256, rule = make_document(files={"": content}).revisions[0].sha256, make_rule(document_kinds=["safety"])
            report(placed())
            link = Link.to(the_email().order, rule.id, "en")
            url = PersonalLinks.of(f"http://127.0.0.1:{site.port}", link).file_url(sha256, ())
            db.session.close()
            db.engine.dispose()
        site.serve("web")
        with ExitStack() as stack:
            unread = [stack.enter_context(urlopen(url, timeout=30)) for _ in range(12)]
            assert site.http.get("/healthz").status_code == 200
            assert unread[0].read() == content
        assert "Traceback" not in site.output()


def has_answer(connection):
    return bool(select.select([connection], [], [], 0)[0])
