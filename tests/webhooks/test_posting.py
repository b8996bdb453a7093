import ssl
from datetime import timedelta

import pytest
import trustme
from sqlalchemy import update

from pm import clock
from pm.extensions.database import db
from pm.health.checks import findings
from pm.jobs.background_tasks import webhooks
from pm.outbox.restores.models import DatabaseIdentity
from pm.system.hosts import is_public
from pm.webhooks import posting, reasons
from pm.webhooks.models import Webhook, WebhookMessage
from pm.webhooks.queue import Announcement, announce
from tests.support.builders import ago
from tests.support.webhooks import Receiver, make_webhook, messages, post_due


@pytest.fixture
def receiver(configure):
    configure(allow_private_webhooks=True)
    with Receiver() as server:
        yield server


def happen(times=1):
    announce([Announcement("email.sent", {"rule": "Öl"}, "ann@example.com")] * times)
    db.session.commit()


def retry():
    db.session.execute(update(WebhookMessage).values(due_at=ago(seconds=1)))
    post_due()


def only_result():
    (message,) = messages()
    (each,) = message.tries
    return each.result


def test_the_reference_library_accepts_each_message_once(receiver):
    make_webhook(receiver.url)
    happen(20)
    post_due()
    retry()
    assert [each["data"] for each in receiver.received] == [{"rule": "Öl"}] * 20
    assert len({each["webhook-id"] for each in receiver.headers}) == 20
    assert {each.state for each in messages()} == {"accepted"}


def test_a_failure_is_retried_within_a_minute_under_the_same_id_and_shown_until_then(receiver):
    make_webhook(receiver.url)
    receiver.status = 500
    happen()
    post_due()
    post_due()
    assert only_result() == "The receiver answered with an error: HTTP 500"
    assert messages()[0].due_at < clock.now() + timedelta(minutes=1)
    assert "The webhook crm is failing." in [each.words for each in findings()]
    receiver.status = 200
    retry()
    assert [each["webhook-id"] for each in receiver.headers] == [messages()[0].public_id] * 2
    assert posting.failing_webhooks() == []


@pytest.mark.one_database
def test_a_message_fails_after_its_last_retry(receiver):
    make_webhook(receiver.url)
    receiver.status = 503
    happen()
    for _ in range(12):
        retry()
    assert (messages()[0].state, len(receiver.received)) == ("failed", 11)


@pytest.mark.one_database
def test_a_redirect_is_not_followed(receiver):
    make_webhook(receiver.url)
    receiver.status = 307
    happen()
    post_due()
    assert (only_result().is_a(reasons.REDIRECTED), len(receiver.received)) == (True, 1)


def test_a_receiver_that_is_gone_switches_its_webhook_off(receiver):
    webhook = make_webhook(receiver.url)
    receiver.status = 410
    happen()
    post_due()
    happen()
    retry()
    assert (webhook.active, webhook.error, only_result()) == (False, reasons.GONE, reasons.GONE)


def test_a_slow_receiver_holds_up_neither_the_job_nor_another_receiver(receiver):
    with Receiver() as slow:
        slow.may_answer.clear()
        slow_id = make_webhook(slow.url, "slow").id
        make_webhook(receiver.url)
        happen()
        waiting = webhooks.step(slow_id)
        assert webhooks.step(slow_id) is None
        post_due()
        assert (len(receiver.received), waiting.is_alive()) == (1, True)
        db.session.execute(WebhookMessage.__table__.delete())  # as an erasure does, while the answer is awaited
        db.session.commit()
        slow.may_answer.set()
        waiting.join()
    assert db.session.get(Webhook, slow_id).lease_until is None


@pytest.mark.one_database
def test_a_receiver_that_never_answers_is_given_up_on(receiver, monkeypatch):
    monkeypatch.setattr("pm.webhooks.client.TIMEOUT_SECONDS", 0.05)
    receiver.may_answer.clear()
    make_webhook(receiver.url)
    happen()
    post_due()
    assert only_result() == reasons.TOO_SLOW


@pytest.mark.parametrize("lease", [timedelta(seconds=-1), timedelta(hours=1)], ids=["worker died", "clock put back"])
def test_a_lease_that_nobody_holds_is_taken_over(receiver, lease):
    make_webhook(receiver.url)
    happen()
    db.session.execute(update(Webhook).values(lease_until=clock.now() + lease))
    post_due()
    assert len(receiver.received) == 1


@pytest.mark.one_database
def test_a_copy_of_the_database_posts_nothing(receiver, configure):
    make_webhook(receiver.url)
    happen()
    configure(test_mode_recipient="tester@example.com")
    post_due()
    configure(test_mode_recipient=None)
    db.session.execute(update(DatabaseIdentity).values(paused_at=clock.now()))
    post_due()
    assert receiver.received == []


@pytest.mark.one_database
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
def test_loopback_is_refused_under_any_name_unless_it_is_allowed(receiver, configure, host):
    configure(allow_private_webhooks=False)
    make_webhook(receiver.url.replace("127.0.0.1", host))
    happen()
    post_due()
    assert (only_result(), receiver.received) == (reasons.PRIVATE, [])


def test_only_addresses_on_the_internet_are_public():
    private = "0.0.0.0 10.0.0.1 100.64.0.1 127.8.8.8 169.254.1.1 172.16.0.1 192.0.0.192 192.168.0.1 224.0.0.1"
    private += " 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1"
    private += " fc00::1 fe80::1%eth0 fec0::1 ff0e::1"
    public = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::93.184.216.34"]
    assert list(filter(is_public, private.split() + public)) == public


@pytest.mark.one_database
@pytest.mark.parametrize(("name", "result"), [("localhost", reasons.ACCEPTED), ("other.example", reasons.UNREACHABLE)])
def test_the_certificate_must_bear_the_hosts_name(configure, monkeypatch, name, result):
    configure(allow_private_webhooks=True)
    authority, server, client = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert(name).configure_cert(server)
    authority.configure_trust(client)
    monkeypatch.setattr("pm.webhooks.client.shared_verifying_context", lambda: client)
    with Receiver(server) as receiver:
        make_webhook(f"https://localhost:{receiver.server_port}/hook")
        happen()
        post_due()
    assert only_result().is_a(result)
    assert {each["Host"] for each in receiver.headers} <= {f"localhost:{receiver.server_port}"}
