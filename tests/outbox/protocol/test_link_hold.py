import pytest
from sqlalchemy import update

from pm.extensions.database import db
from pm.health.figures import backlog
from pm.health.job_runs import note_run
from pm.outbox.protocol.claiming import anything_to_do
from pm.outbox.protocol.holds import Hold, Holds
from pm.stores.models import Installation
from tests.support.admin import errors_of, words_of
from tests.support.builders import emails, make_rule, placed, report, send, set_settings, the_email
from tests.support.commands import pm


@pytest.fixture
def relay(mail):
    """The admin listens on every interface, so this is no first try."""
    db.session.execute(update(Installation).values(base_url="http://web-1:8000"))
    note_run("send")
    return mail


def test_mail_with_a_link_waits_at_no_cost_until_the_admin_gives_the_address_and_other_mail_goes(relay, admin):
    make_rule("tips", optional=True)
    make_rule("safety")
    assert "No public address is set" in words_of(admin.get("/").html.css_first(".banner"))
    report(placed())
    send()
    assert sorted((email.status, email.attempts) for email in emails()) == [("pending", 0), ("sent", 1)]
    assert (anything_to_do(), backlog().size) == (False, 0)

    waiting = next(email for email in emails() if email.status == "pending")
    assert "On hold" in admin.get("/log").words
    for path in (f"/log/{waiting.id}", f"/orders/{waiting.order_id}"):
        assert Hold.NO_PUBLIC_ADDRESS in admin.get(path).text
    assert Hold.NO_PUBLIC_ADDRESS in pm("explain", "1001").output
    assert Hold.NO_PUBLIC_ADDRESS in pm("send").stderr
    assert "No public address is set" in pm("doctor", status=1).output

    assert not admin.submit("/settings", base_url="https://pm.example.com/").html.css(".banner")
    assert "https://pm.example.com" in admin.get("/audit").text
    send()
    assert b"List-Unsubscribe: <https://pm.example.com/unsubscribe/" in relay.received[-1].raw


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("smtp_url", "base_url", "waits"),
    [
        ("smtp://relay.example", None, True),
        ("smtp://relay.example", "https://pm.example.com", False),
        ("smtp://127.0.0.1:1025", None, False),
        ("smtp://[::1]:1025", None, False),
        ("smtp://localhost:1025", None, False),
    ],
)
def test_only_a_first_try_on_loopback_does_without_an_address(app, configure, smtp_url, base_url, waits):
    configure(smtp_url=smtp_url, base_url=base_url)
    make_rule(optional=True)
    assert bool(Holds().rules_lacking_an_address) == waits


def test_test_mode_needs_no_address(relay):
    set_settings(test_mode="on", test_mode_recipient="tester@example.com")
    make_rule(optional=True)
    report(placed())
    send()
    assert the_email().diverted_to == "tester@example.com"


@pytest.mark.one_database
@pytest.mark.parametrize(
    "address", ["pm.example.com", "https://a.example/pm", "https://a.example?x", "https://me@a.example", "http://a>b"]
)
def test_an_address_that_would_make_broken_links_is_refused(admin, address):
    assert list(errors_of(admin.submit("/settings", base_url=address))) == ["base_url"]


@pytest.mark.one_database
def test_the_address_is_part_of_the_set_up_file(app, tmp_path):
    pm("config", "set", "base_url", "https://pm.example.com")
    pm("export", str(tmp_path))
    assert 'base_url = "https://pm.example.com"' in next(tmp_path.glob("*.toml")).read_text()
