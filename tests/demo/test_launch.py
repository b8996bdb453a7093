"""`pm up --demo` as a real process. Its environment names a server of ours, which it must leave alone."""

import json
import os
import re
import select
import shlex
import signal
import socket
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import pytest
from selectolax.lexbor import LexborHTMLParser

from pm.demo.launch import demo_variables
from pm.errors import UserError
from tests.support.builders import placed
from tests.support.deployment import Deployment
from tests.support.servers import is_listening, wait_until

ROOT = Path(__file__).parents[2]


@pytest.fixture
def bystander():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture
def demo(tmp_path, bystander):
    address = f"127.0.0.1:{bystander.getsockname()[1]}"
    real = {
        "DATABASE_URL": f"postgresql://{address}/a",
        "REDIS_URL": f"redis://{address}",
        "SMTP_URL": f"smtp://{address}",
    }
    # Not under tmp_path, which may be too long for the name of Redis's socket.
    with TemporaryDirectory() as temporary, Deployment(tmp_path, TMPDIR=temporary, **real) as deployment:
        deployment.serve("up", "--demo")
        yield deployment


def submit(demo, path, **fields):
    token = LexborHTMLParser(demo.http.get("/demo").text).css_first("[name=csrf_token]").attrs["value"]
    return demo.http.post(path, data=fields | {"csrf_token": token}, follow_redirects=True).text


def post_example(demo, page):
    """Sends what the page's `curl` command would, to the demo's port."""
    command = re.search(r"^curl .*?(?=```)", page, re.MULTILINE | re.DOTALL)[0].replace("\\\n", "")
    match shlex.split(command):
        case ["curl", url, "-H", header, "-d", body] if url.startswith("http://127.0.0.1:8000/"):
            headers = [header.split(": "), ("Content-Type", "application/x-www-form-urlencoded")]
            return demo.http.post(urlsplit(url).path, content=body, headers=headers).json()
    pytest.fail(f"The example has another address or other options: {command}")


def news(demo, count):
    wait_until(lambda: demo.output().count("Mail sent") >= count, "mail")
    return re.findall(r"Order arrived|Mail sent", demo.output())


def test_the_demo_sends_mail_and_touches_nothing_real_until_ctrl_c_removes_it(demo, bystander):
    temporary, port = Path(demo.variables["TMPDIR"]), bystander.getsockname()[1]
    assert news(demo, 3) == ["Order arrived"] * 3 + ["Mail sent"] * 3
    link = re.search(rf"{demo.url}/demo/enter/\S{{20,}}", demo.output())[0]
    assert "Welcome to the demo" in demo.http.get(link, follow_redirects=True).text

    changed = submit(demo, "/settings/mail-server", host="127.0.0.1", port=port, security="plain")
    assert "The mail server cannot be changed here." in changed
    submit(demo, "/sources/new", name="Real", code="real", kind="magento", store=1)
    polled = submit(demo, "/sources/2/polling", api_url=f"http://127.0.0.1:{port}", access_token="token")
    assert "The demo contacts no shop" in polled

    assert post_example(demo, (ROOT / "README.md").read_text())["queued"] == 1
    assert news(demo, 4)[6:] == ["Order arrived", "Mail sent"]
    assert "to ann@example.com  + solvents_en.pdf" in demo.output()
    assert "ann@example.com" in demo.http.get("/demo/inbox").text

    manual = (ROOT / "docs/api.md").read_text()
    assert post_example(demo, manual) == json.loads(re.search(r"```json\n(.*)", manual)[1])
    order = placed("7", "SOLV-5", number="7\x1b[2J")
    demo.http.post("/api/v1/events", json=order, headers={"Authorization": "Bearer demo-secret-for-loopback-only"})
    news(demo, 6)
    assert "\x1b" not in demo.output()

    socket.create_server(("127.0.0.2", demo.port)).close()  # it would be taken, if the demo listened everywhere
    assert len(list(temporary.glob("pm-demo-*/pm.sqlite3"))) == 1

    os.killpg(demo.processes[0].pid, signal.SIGINT)
    assert demo.processes[0].wait(60) == 0
    assert not select.select([bystander], [], [], 0)[0], "The demo connected to a server that is not its own"
    assert not (demo.folder / "data").exists()
    assert (list(temporary.iterdir()), is_listening(demo.port)) == ([], False)
    assert not re.search("Traceback|ERROR (pm|rq)", demo.output())


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "shop.example"])
def test_the_demo_refuses_to_listen_beyond_loopback(host):
    with pytest.raises(UserError, match="loopback only"), demo_variables(host, 8000):
        pass
