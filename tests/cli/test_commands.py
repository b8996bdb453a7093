import csv
import json
from datetime import datetime

import psycopg
import pytest
from click.testing import CliRunner

from pm.cli import main
from pm.sending.sender import send_due
from tests.support.builders import make_rule, make_store, placed, report, set_settings
from tests.support.commands import pm
from tests.support.servers import free_port


def test_send_takes_one_batch_whatever_the_pace_has_used_and_drain_takes_all(mail):
    set_settings(batch_size=2)
    make_rule()
    report(*(placed(id) for id in "123456789"))
    send_due()
    assert pm("send").stderr == "2 sent, 0 to be tried again, 0 failed, 0 cancelled.\n"
    assert pm("send", "--drain").stderr.endswith("5 sent, 0 to be tried again, 0 failed, 0 cancelled.\n")
    assert len(mail.received) == 9


def test_a_failed_email_leaves_the_exit_status_zero(mail):
    mail.on["RCPT"] = "550 5.1.1 unknown"
    make_rule()
    report(placed())
    assert "1 failed" in pm("send", "--drain", status=0).stderr


def test_send_says_why_emails_stay_pending(app):
    assert "stay Pending. No mail server is set." in pm("send").stderr


def test_the_log_is_printed_oldest_first_and_can_be_filtered(mail):
    make_rule(name="Solvent sheet")
    report(placed("1", number="A-1"), placed("2", email=""))
    pm("send")
    sent, failed = json.loads(pm("log", "--format", "json").stdout)
    assert (
        " ".join(sent) == "id rule order recipient status scheduled_at sent_at created_at attempts error note delivery"
    )
    assert (sent["rule"], sent["order"], sent["status"], sent["attempts"]) == ("Solvent sheet", "A-1", "sent", 1)
    assert datetime.fromisoformat(sent["sent_at"]).tzinfo
    assert json.loads(pm("log", "--status", "failed", "--format", "json").stdout) == [failed]
    assert json.loads(pm("log", "--order", "#a-1", "--format", "json").stdout) == [sent]
    assert json.loads(pm("log", "--order", "A", "--format", "json").stdout) == []
    assert [line.split()[-1] for line in pm("log").stdout.splitlines()] == ["DELIVERY", "1", "address"]


@pytest.mark.one_database
def test_a_recipient_that_looks_like_a_formula_is_exported_as_text(app):
    make_rule()
    report(placed(email="=1+1@example.com"))
    (row,) = csv.DictReader(pm("log", "--format", "csv").stdout.splitlines())
    assert row["recipient"] == "'=1+1@example.com"


@pytest.mark.one_database
def test_config_prints_the_value_in_force_and_warns_of_a_clamp(app):
    make_store("de")
    assert "0 is clamped to 2" in pm("config", "set", "max_attempts", "0").stderr
    pm("config", "set", "max_attempts", "5", "--store", "de")
    assert pm("config", "get", "max_attempts").stdout == "2\n"
    assert pm("config", "get", "max_attempts", "--store", "de").stdout == "5\n"


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("config get colour", "There is no setting colour. Use one of: enabled,"),
        ("config get enabled --store nowhere", "There is no store nowhere. Use one of: default."),
        ("config set batch_size 5 --store default", "batch_size is a global setting."),
        ("config set sender_email nobody", "sender_email was not changed. Enter an email address"),
        ("worker", "Set REDIS_URL"),
        ("scheduler", "Set REDIS_URL"),
    ],
)
def test_a_mistake_gets_one_line_that_says_what_to_do(app, arguments, words):
    (line,) = pm(*arguments.split(), status=1).stderr.splitlines()
    assert words in line


def refusal(*arguments, **variables):
    """Without the test's application, as on the command line."""
    result = CliRunner().invoke(
        main, arguments, env=variables | {"SECRET_KEY": "the key for the tests"}, catch_exceptions=False
    )
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    return line


def test_so_does_a_database_that_is_missing_damaged_or_down(tmp_path):
    assert "Run: pm migrate" in refusal("log", PM_DATA_DIR=str(tmp_path / "new"))
    (tmp_path / "pm.sqlite3").write_text("a backup that went wrong")
    assert "PM_DATA_DIR: file is not a database" in refusal("log", PM_DATA_DIR=str(tmp_path))
    said = refusal("log", DATABASE_URL=f"postgres://pm:hunter2@127.0.0.1:{free_port()}/pm")
    assert ("Check that the database is running" in said, "hunter2" in said) == (True, False)


def test_and_one_that_cannot_hold_every_name(postgresql):
    with psycopg.connect(postgresql.url("postgres"), autocommit=True) as connection:
        connection.execute("CREATE DATABASE narrow ENCODING 'SQL_ASCII' TEMPLATE template0")
    assert "createdb --encoding=UTF8" in refusal("migrate", DATABASE_URL=postgresql.url("narrow"))
