import json
from unittest.mock import Mock

import pytest

from pm.extensions.database import db
from tests.support.builders import emails, line, make_document, make_rule, placed, report, send
from tests.support.commands import pm
from tests.support.mailings import load, revise

pytestmark = pytest.mark.one_database


@pytest.fixture
def rule(mail):
    report(placed("1", placed_at="2026-01-10T10:00:00Z"))
    report(placed("2", email="bob@example.com", placed_at="2026-02-10T10:00:00Z"))
    return make_rule(document_kinds=["safety"])


def test_it_prints_the_count_and_queues_only_once_confirmed(rule):
    declined = pm("mailing", "start", "solvents", input="n\n", status=1)
    assert (declined.stdout.splitlines()[0], emails()) == ("2 buyers to mail", [])
    for fact in ("oldest stored order is from 2026-01-10", "about 1 minute", "2 emails will fail"):
        assert fact in declined.stderr

    pm("mailing", "start", "solvents", "--since", "2026-02-10", "--until", "2026-02-10", input="y\n")
    assert [email.recipient for email in emails()] == ["bob@example.com"]
    assert pm("mailing", "start", "solvents", "--yes").stdout == "1 buyer to mail\n"
    assert pm("mailing", "start", "solvents", "--yes").stdout == "0 buyers to mail\n"
    assert len(emails()) == 2


def test_outdated_reaches_those_who_had_an_older_revision(rule, mail):
    document = make_document()
    pm("mailing", "start", "solvents", "--until", "2026-01-31", "--yes")
    send()
    revise(document, "", "second")
    pm("mailing", "start", "solvents", "--outdated", "--yes")
    send()
    assert mail.recipients == ["ann@example.com"] * 2


def test_an_interruption_says_that_the_mailing_goes_on_and_the_same_command_finishes_it(rule, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pm.mailings.queueing.insert_emails", Mock(side_effect=KeyboardInterrupt))
        assert "a worker goes on with it" in pm("mailing", "start", "solvents", "--yes", status=1).stderr
    db.session.rollback()
    assert "Finishing it first" in pm("mailing", "start", "solvents", "--yes").stderr
    assert sorted(email.recipient for email in emails()) == ["ann@example.com", "bob@example.com"]


def test_a_mistake_says_what_to_enter(rule):
    assert "The rules are: solvents" in pm("mailing", "start", "nothing", status=1).stderr
    assert "Enter a day" in pm("mailing", "start", "solvents", "--until", "9999-12-31", status=1).stderr


def test_it_asks_again_if_orders_are_loaded_while_it_asks(rule, monkeypatch):
    monkeypatch.setattr("click.confirm", lambda *_, **__: load("3", email="cy@example.com"))
    assert pm("mailing", "start", "solvents").stdout.splitlines() == ["2 buyers to mail", "3 buyers to mail"]
    assert len(emails()) == 3


def test_the_buyers_are_listed_before_and_reported_after(rule):
    make_document()
    listed = json.loads(pm("mailing", "buyers", "solvents", "--since", "2026-02-01", "--format", "json").stdout)
    assert ([(each["decision"], each["recipient"]) for each in listed], emails()) == (
        [("mailed", "bob@example.com")],
        [],
    )
    pm("mailing", "start", "solvents", "--since", "2026-02-01", "--yes")
    send()
    assert json.loads(pm("mailing", "report", "solvents", "--format", "json").stdout) == [
        {"order": "2", "recipient": "bob@example.com", "status": "reached", "reason": ""}
        | {"choice": None, "responded_at": None, "units": 1, "units_corrected": 0}
    ]


def test_buyers_whose_lot_is_unknown_are_mailed_only_on_request(mail):
    report(placed("1", lines=[line(attributes={"lot": "L1"})]), placed("2", email="bob@example.com"))
    make_rule(when=[{"field": "item.attributes.lot", "in": ["L1"]}])
    without = pm("mailing", "start", "solvents", input="n\n", status=1)
    assert without.stdout.startswith("1 buyer to mail")
    assert "--unknown-lots" in without.stderr
    assert pm("mailing", "start", "solvents", "--unknown-lots", "--yes").stdout == "2 buyers to mail\n"
