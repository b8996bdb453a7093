import re

import pytest
import time_machine
from click.testing import CliRunner
from redis import Redis
from rq import Worker

from pm.cli import main
from pm.health.job_runs import note_run
from tests.support.builders import ago, make_rule, make_source
from tests.support.commands import pm
from tests.support.servers import free_port


def doctor(status):
    return re.sub(r"\s+", " ", pm("doctor", status=status).stdout)


def doctor_elsewhere(monkeypatch, **variables):
    """Without the test's application, as on the command line."""
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = CliRunner().invoke(main, ["doctor"], catch_exceptions=False)
    assert result.exit_code == 1
    return re.sub(r"\s+", " ", result.output)


@pytest.fixture
def working(mail):
    make_source()
    note_run("send")
    return mail


def test_a_working_installation_passes_and_no_mail_is_sent(working):
    passed = re.findall(r"ok (Database|Migrations|Workers|Mail server|Sending|Sources) ", doctor(status=0))
    assert len(passed) == 6
    assert (working.connections, working.received) == (1, [])


@pytest.mark.one_database
def test_a_new_installation_is_told_each_thing_that_it_lacks(app):
    said = doctor(status=1)
    assert "problem Workers No worker has run yet. Emails wait until you start “pm up”" in said
    assert "problem Mail server No mail server is set." in said
    assert "problem Sending No sender address is set." in said
    assert "warning Sources No shop is connected." in said


def test_a_database_that_is_down_is_named_without_its_password(monkeypatch):
    url = f"postgresql://pm:hunter2@127.0.0.1:{free_port()}/pm"
    said = doctor_elsewhere(monkeypatch, DATABASE_URL=url, SECRET_KEY="the key for the tests")
    assert re.match("problem Database It cannot be used: .* Check that it is running, and DATABASE_URL.", said)
    assert "hunter2" not in said


def test_missing_migrations_are_named_with_the_command_that_adds_them(monkeypatch, tmp_path):
    assert re.search("problem Migrations .* pm migrate", doctor_elsewhere(monkeypatch, PM_DATA_DIR=str(tmp_path)))


@pytest.mark.one_database
def test_a_mail_server_and_a_redis_that_are_down_are_named_without_their_passwords(working, configure):
    configure(
        smtp_url=f"smtp://a:hunter2@127.0.0.1:{free_port()}", redis_url=f"redis://:hunter2@127.0.0.1:{free_port()}"
    )
    said = doctor(status=1)
    assert "problem Redis It cannot be used" in said
    assert re.search("problem Mail server The mail server could not be reached: .* SMTP_URL", said)
    assert "hunter2" not in said


@pytest.mark.one_database
def test_with_redis_each_queue_needs_a_worker_and_the_scheduler_must_run(working, configure, redis_server):
    configure(redis_url=redis_server.url)
    Worker(["send"], connection=Redis.from_url(redis_server.url)).register_birth()
    said = doctor(status=1)
    assert re.findall("No worker takes the queue “(.*?)”", said) == ["chores"]
    assert "Start “pm scheduler”." in said

    Worker(["chores"], connection=Redis.from_url(redis_server.url)).register_birth()
    note_run("scheduler")
    assert "ok Redis It answers. Workers: 2." in doctor(status=0)


@pytest.mark.one_database
def test_a_late_prune_and_unsubscribe_links_without_https_are_warnings(working, configure):
    make_rule(optional=True)
    with time_machine.travel(ago(days=3)):
        note_run("prune")
    said = doctor(status=0)
    assert "warning Workers The daily prune job last ran" in said
    assert "Set PM_BASE_URL" in said
    configure(base_url="https://pm.example.com")
    assert "PM_BASE_URL" not in doctor(status=0)


@pytest.mark.one_database
def test_a_database_restored_without_its_secret_key_is_noticed(app, working, monkeypatch):
    monkeypatch.setitem(app.config, "SECRET_KEY", "another")
    assert "problem Sources The secret of shop was saved under another SECRET_KEY." in doctor(status=1)
