"""What pauses sending and what never does, on installations of their own."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis
from sqlalchemy import select, update

from pm.app import create_app
from pm.extensions.database import connection, db
from pm.extensions.schema import migrate, run_migrations
from pm.outbox.restores import send_counter
from pm.outbox.restores.models import DatabaseIdentity
from pm.outbox.restores.pause import RestoreEvidence, count_send, current_pause
from pm.outbox.restores.send_counter import FileCounter, RedisCounter
from tests.support.backups import back_up, restore
from tests.support.builders import emails, make_rule, placed, report, send, set_settings
from tests.support.commands import pm
from tests.support.mail import MailServer

on_sqlite, on_postgresql = pytest.mark.one_database, pytest.mark.one_database("postgresql")


@contextmanager
def running(variables, **changes):
    with create_app(variables | changes, routes=False).app_context():
        try:
            yield
        finally:
            db.session.close()
            db.engine.dispose()


@pytest.fixture
def relay():
    with MailServer() as server:
        yield server


@pytest.fixture
def new_place(database, relay, request, tmp_path_factory):
    """Gives the variables of an empty database. All share one Redis."""

    def variables():
        place = {"PM_DATA_DIR": str(tmp_path_factory.mktemp("data")), "SECRET_KEY": "k" * 40, "SMTP_URL": relay.url}
        if database == "postgresql":
            place["DATABASE_URL"] = request.getfixturevalue("postgresql").new_database()
            place["REDIS_URL"] = request.getfixturevalue("redis_server").url
        return place

    return variables


def install(variables):
    """With an email for Ann that waits."""
    with running(variables):
        migrate()
        set_settings(sender_email="shop@example.com")
        make_rule()
        report(placed("ann"))
    return variables


@pytest.fixture
def home(new_place):
    return install(new_place())


@pytest.fixture
def backup(home, relay, tmp_path):
    """Taken before Ann's email went."""
    back_up(home, path := tmp_path / "backup")
    with running(home):
        send()
    assert relay.recipients == ["ann@example.com"]
    return path


def mails(variables, relay, name, **changes):
    """Whether a new order's buyer is mailed."""
    with running(variables, **changes):
        report(placed(name, email=f"{name}@example.com"))
        pm("send")
    return f"{name}@example.com" in relay.recipients


def assert_pauses_and_mails_nobody_twice(variables, relay, sign):
    with running(variables):
        assert "restored or copied" in pm("send").stderr
        assert current_pause().sign == sign
    assert not mails(variables, relay, "bo")
    with running(variables):
        pm("resume", "--restored")
        pm("send")
        assert [email.status for email in emails()] == ["failed", "sent"]
    assert mails(variables, relay, "cy")
    assert relay.recipients == ["ann@example.com", "bo@example.com", "cy@example.com"]


def test_the_documented_backup_steps_pause_sending(backup, new_place, relay, database):
    restore(backup, place := new_place())
    assert_pauses_and_mails_nobody_twice(
        place, relay, RestoreEvidence.NO_COUNTER if database == "sqlite" else RestoreEvidence.NEW_IDENTITY
    )


def test_a_restore_in_place_pauses_sending_each_time(backup, home, relay, database):
    restore(backup, home)
    assert_pauses_and_mails_nobody_twice(
        home, relay, RestoreEvidence.COUNTER_AHEAD if database == "sqlite" else RestoreEvidence.NEW_IDENTITY
    )
    restore(backup, home)
    assert not mails(home, relay, "di")


@on_sqlite
def test_a_file_copied_over_the_live_one_pauses_sending(backup, home, relay):
    shutil.copy(backup, Path(home["PM_DATA_DIR"], "pm.sqlite3"))
    assert_pauses_and_mails_nobody_twice(home, relay, RestoreEvidence.COUNTER_AHEAD)


@on_sqlite
def test_a_copied_folder_without_its_counter_pauses_until_it_is_called_a_move(home, new_place, relay):
    place = new_place()
    shutil.copytree(
        home["PM_DATA_DIR"], place["PM_DATA_DIR"], ignore=shutil.ignore_patterns("send-*"), dirs_exist_ok=True
    )
    assert not mails(place, relay, "bo")
    with running(place):
        pm("resume", "--moved")
        pm("send")
    assert sorted(relay.recipients) == ["ann@example.com", "bo@example.com"]


@on_postgresql
def test_a_database_that_went_back_in_time_stays_paused_when_redis_is_emptied(backup, home, relay):
    with running(home):
        connection().execute(update(DatabaseIdentity).values(sends=0))  # as after a recovery to a point in time
        assert "More emails have been sent than this database has recorded" in pm("doctor", status=1).stdout
    redis.Redis.from_url(home["REDIS_URL"]).flushall()
    assert not mails(home, relay, "bo")


def test_a_backup_taken_between_claim_and_hand_off_is_noticed(home, relay):
    seen = []

    def note_count(_address):
        with running(home):
            seen.append(connection().scalar(select(DatabaseIdentity.sends)))

    relay.on["RCPT"] = note_count
    with running(home):
        send()
        connection().execute(update(DatabaseIdentity).values(sends=seen[0]))
        assert current_pause().sign == RestoreEvidence.COUNTER_AHEAD


def test_an_upgrade_pauses_nothing_but_a_backup_from_before_it_does(new_place, relay, tmp_path):
    with running(place := new_place()):
        run_migrations(until="0001")
        db.session.commit()
    back_up(place, tmp_path / "backup")
    assert mails(install(place), relay, "bo")
    if url := place.get("DATABASE_URL"):
        with psycopg.connect(url) as database:
            database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    restore(tmp_path / "backup", place)
    assert not mails(install(place), relay, "cy")


def test_a_restart_and_a_crash_on_either_side_of_the_commit_pause_nothing(backup, home, relay, monkeypatch):
    with running(home):
        count_send()
        db.session.rollback()
        db.session.commit()
    assert mails(home, relay, "bo")
    with running(home), monkeypatch.context() as patch:
        for counter in (FileCounter, RedisCounter):
            patch.setattr(counter, "raise_to", lambda *_: None)
        count_send()
        db.session.commit()
    assert mails(home, relay, "cy")


def test_workers_that_send_at_once_never_see_the_counter_ahead(home):
    def work(_):
        with running(home):
            for _ in range(25):
                count_send()
                db.session.commit()
                assert not current_pause()

    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, range(4)))
    with running(home):
        connection().execute(update(DatabaseIdentity).values(sends=99))
        assert current_pause().sign == RestoreEvidence.COUNTER_AHEAD


@on_sqlite
def test_a_counter_that_a_power_cut_has_blanked_pauses_nothing(backup, home, relay):
    (counter,) = Path(home["PM_DATA_DIR"]).glob("send-counter-*")
    counter.write_bytes(bytes(21))
    assert mails(home, relay, "bo")
    assert int(counter.read_text()) == 2


@on_postgresql
def test_mail_goes_on_a_new_host_and_with_redis_emptied_down_or_unset(backup, home, relay, redis_server, tmp_path):
    assert mails(home, relay, "host", PM_DATA_DIR=str(tmp_path / "another host"))
    redis.Redis.from_url(redis_server.url).flushall()
    assert mails(home, relay, "emptied")
    assert mails(home, relay, "unset", REDIS_URL="")
    redis_server.stop()
    assert mails(home, relay, "down")
    redis_server.start()
    assert mails(home, relay, "back")


def test_a_redis_that_does_not_answer_is_left_alone_for_a_while(monkeypatch):
    monkeypatch.setattr(send_counter, "REDIS_TIMEOUT", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        counter = RedisCounter(f"redis://127.0.0.1:{silent.getsockname()[1]}", "key")
        assert counter.read() == 0
        counter.raise_to(1)
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@on_postgresql
def test_installations_that_share_a_redis_do_not_pause_each_other(backup, home, new_place, relay):
    assert mails(install(new_place()), relay, "other")
    restore(backup, copy := new_place())
    with running(copy):
        pm("resume", "--restored")
    assert mails(copy, relay, "copy")
    assert mails(home, relay, "original")


@on_postgresql
def test_a_database_user_needs_no_special_right(new_place, relay):
    place = new_place()
    with psycopg.connect(place["DATABASE_URL"]) as database:
        database.execute("CREATE ROLE plain LOGIN; GRANT ALL ON SCHEMA public TO plain")
    assert mails(install(place | {"DATABASE_URL": place["DATABASE_URL"].replace("pm@", "plain@")}), relay, "bo")


def test_a_copy_that_mails_only_its_tester_is_not_paused_until_that_ends(backup, new_place, relay):
    restore(backup, place := new_place())
    with running(place, PM_TEST_MODE_RECIPIENT="tester@example.com"):
        pm("send")
        assert not current_pause()
    assert relay.recipients == ["ann@example.com", "tester@example.com"]
    assert not mails(place, relay, "bo")
