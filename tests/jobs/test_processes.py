"""Real processes, started and killed as an operator would."""

import os
import signal
from collections import Counter

import pytest

from tests.support.builders import emails as all_emails
from tests.support.builders import make_rule, placed, report, set_settings
from tests.support.deployment import Deployment
from tests.support.mail import MailServer
from tests.support.servers import is_listening, wait_until

SET_UP = """
settings = { sender_email = "shop@example.com" }
sources = [{ code = "shop", kind = "api", secret = "a-secret-of-enough-characters" }]
templates = [{ code = "sheet", subject = "Order {{ order.number }}", body = "Hello" }]
rules = [{ code = "solvents", skus = "SOLV-*", email = { trigger = "order.placed", template = "sheet" } }]
"""


@pytest.fixture
def deployment(applications, database, mail, redis_server, tmp_path):
    variables = applications[database].variables | {"SMTP_URL": mail.url, "REDIS_URL": redis_server.url}
    with Deployment(tmp_path, **variables, PM_LEASE_SECONDS="2") as deployment:
        yield deployment


def outcomes():
    return Counter(email.status for email in all_emails())


@pytest.mark.one_database  # the soak does the same on PostgreSQL
def test_a_worker_killed_in_mid_batch_causes_no_duplicate(deployment, mail):
    set_settings(batch_size=1_000)
    make_rule()
    report(*(placed(str(id)) for id in range(60)))
    deployment.start("scheduler")
    doomed = deployment.start("worker")
    mail.on["DATA"] = lambda _: doomed.kill() if len(mail.received) >= 20 else None
    assert doomed.wait(60) == -signal.SIGKILL
    successor = deployment.start("worker")
    wait_until(lambda: not outcomes()["pending"], "the queue to drain")

    arrivals = Counter(message.subject for message in mail.received)
    doubtful = [email for email in all_emails() if email.status == "failed"]
    assert set(arrivals.values()) == {1}
    assert all(f"Order {email.order.number}" in arrivals for email in all_emails() if email.status == "sent")
    assert 1 <= len(doubtful) <= 2
    assert all("may have been delivered" in email.error for email in doubtful)
    successor.terminate()
    assert successor.wait(60) == 0
    assert "ann@example.com" not in deployment.output()


def test_pm_up_works_without_redis_says_what_it_would_add_and_ends_with_its_terminal(tmp_path):
    with MailServer() as mail, Deployment(tmp_path, SMTP_URL=mail.url, PATH="") as deployment:
        (tmp_path / "secrets.py").write_text("raise SystemExit('a file of the working folder was run')")
        deployment.set_up(SET_UP)
        up = deployment.serve("up")
        bearer = {"Authorization": "Bearer a-secret-of-enough-characters"}
        assert deployment.http.post("/api/v1/events", json=placed(), headers=bearer).status_code == 202
        wait_until(lambda: mail.received, "the email")
        os.killpg(up.pid, signal.SIGHUP)  # as when its terminal is closed
        assert (up.wait(60), is_listening(deployment.port)) == (0, False)
        assert "Installing redis-server would add" in deployment.output()
        assert "Create the first admin: http://127.0.0.1" in deployment.output()
