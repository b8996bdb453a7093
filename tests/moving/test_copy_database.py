import gzip
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import Column, Integer, MetaData, Table, select, update

from pm import clock
from pm.app import create_app
from pm.extensions import schema
from pm.extensions.database import Model, connection, db
from pm.health.checks import findings
from pm.moving import actions, tables
from pm.outbox.models import Email
from pm.outbox.restores.models import DatabaseIdentity
from pm.outbox.restores.pause import COPYING, COPYING_LASTS, current_pause, end_pause, is_paused
from pm.stores.lookup import source_named
from tests.release.fill import SECRET_KEY
from tests.support.builders import make_rule, make_source, make_template, placed, report, secret_of, send
from tests.support.commands import pm
from tests.support.mail import MailServer

DUMPS = Path(__file__).parents[1] / "release" / "1.0.0"


@pytest.fixture
def relay():
    with MailServer() as server:
        yield server


@pytest.fixture
def opened(tmp_path, relay):
    @contextmanager
    def context(url=""):
        variables = {"PM_DATA_DIR": str(tmp_path), "SECRET_KEY": SECRET_KEY, "SMTP_URL": relay.url, "DATABASE_URL": url}
        with (app := create_app(variables)).app_context():
            yield app
            db.session.close()
            db.engine.dispose()

    return context


@pytest.fixture
def old(database, postgresql, opened, tmp_path):
    """A filled database of release 1.0.0, upgraded."""
    dump, url = gzip.decompress((DUMPS / f"{database}.sql.gz").read_bytes()).decode(), ""
    if database == "sqlite":
        with closing(sqlite3.connect(tmp_path / "pm.sqlite3")) as empty:
            empty.executescript(dump)
    else:
        with psycopg.connect(url := postgresql.new_database()) as empty:
            empty.execute(dump)
    with opened(url) as app:
        schema.migrate()
        end_pause()
        db.session.commit()
        yield app


@pytest.fixture
def url(postgresql):
    return postgresql.new_database()


def everything():
    """But for the two tables that record the move."""
    tables = Model.metadata.tables.items()
    rows = {name: sorted(connection().execute(select(table)).all(), key=repr) for name, table in tables}
    return rows | {
        "database_identity": None,
        "audit_entries": [e for e in rows["audit_entries"] if e.action != "moved"],
    }


def test_a_released_database_moves_whole_and_mails_nobody_twice(old, url, opened, relay):
    send()
    assert sorted(each.recipients[0] for each in relay.received) == ["ann@example.com", "bo@example.com"]
    report(placed("waiting", email="cy@example.com"))
    deleted = make_rule("deleted", template=make_template(code="first"))
    deleted_id = deleted.id
    db.session.delete(deleted)
    db.session.commit()
    before = everything()
    assert "The old database is stopped" in pm("copy-database", url).stderr
    send()
    assert len(relay.received) == 2
    with opened(url):
        assert everything() == before
        assert current_pause() is None
        assert source_named("magento").credentials() == {"access_token": "the-access-token"}
        assert report(placed("ann", store="de"))[0].queued == []
        report(placed("waiting", email="cy@example.com"), placed("new", email="di@example.com"))
        send()
        assert sorted(each.recipients[0][:2] for each in relay.received) == ["an", "bo", "cy", "di"]
        assert make_rule("next", template=make_template(code="second")).id > deleted_id


def test_the_old_database_takes_no_order_and_stays_stopped(old, url, postgresql):
    make_source("erp")
    pm("copy-database", url)
    headers = {"Authorization": f"Bearer {secret_of('erp')}"}
    assert old.test_client().post("/api/v1/events", json=placed("late"), headers=headers).status_code == 503
    db.session.rollback()
    assert "was moved" in pm("resume", "--moved", status=1).stderr
    assert "moved already" in pm("copy-database", postgresql.new_database(), status=1).stderr
    assert findings()[0].words == "This database was moved by pm copy-database."


@pytest.mark.one_database
def test_a_table_that_a_later_release_adds_is_copied_too(old, url, monkeypatch):
    later = Table("later", MetaData(), Column("id", Integer, primary_key=True))
    later.create(connection())
    connection().execute(later.insert().values(id=7))
    monkeypatch.setattr(actions, "upgrade", lambda: (schema.upgrade(), later.create(connection())))
    pm("copy-database", url)
    with psycopg.connect(url) as new:
        assert new.execute("SELECT id FROM later").fetchall() == [(7,)]


@pytest.mark.one_database
def test_after_an_interruption_the_original_goes_on_and_the_same_target_can_be_used(old, url, relay, monkeypatch):
    def interrupt(source, target, table):
        if table.name == "orders":
            with closing(sqlite3.connect(db_file, timeout=0)) as other, pytest.raises(sqlite3.Error, match="locked"):
                other.execute("DELETE FROM ledger")
            raise KeyboardInterrupt

    before, db_file = everything(), db.engine.url.database
    with monkeypatch.context() as patch:
        patch.setattr(tables, "_continue_ids", interrupt)
        pm("copy-database", url, status=1)
    assert everything() == before
    send()
    assert len(relay.received) == 2
    pm("copy-database", url)


def test_the_pause_that_a_killed_copy_leaves_ends_by_itself(old, relay):
    connection().execute(update(DatabaseIdentity).values(paused_at=clock.now(), sign=COPYING))
    db.session.commit()
    send()
    assert (relay.received, is_paused()) == ([], True)
    connection().execute(update(DatabaseIdentity).values(paused_at=clock.now() - COPYING_LASTS))
    db.session.commit()
    send()
    assert (len(relay.received), is_paused(), current_pause()) == (2, False, None)


@pytest.mark.one_database
def test_if_the_original_cannot_be_stopped_the_target_stays_empty(old, url):
    connection().exec_driver_sql("CREATE TRIGGER moved_orders_insert AFTER INSERT ON orders BEGIN SELECT 1; END")
    db.session.commit()
    assert "Nothing was moved" in pm("copy-database", url, status=1).stderr
    with psycopg.connect(url) as new:
        assert new.execute("SELECT to_regclass('orders')").fetchone() == (None,)
    assert current_pause() is None


@pytest.mark.one_database
def test_a_copy_that_differs_is_refused(old, url, monkeypatch):
    def losing_rows(source, target, table, written):
        copy_rows(source, target, table, written)
        if table.name == "ledger":
            target.execute(table.update().values(receipts=99))

    copy_rows = tables._copy_rows
    monkeypatch.setattr(tables, "_copy_rows", losing_rows)
    assert "table ledger differs" in pm("copy-database", url, status=1).stderr
    assert report(placed("new"))[0].queued


@pytest.mark.one_database
def test_a_target_that_is_no_empty_postgresql_database_is_refused(old, url):
    with psycopg.connect(url) as new:
        new.execute("CREATE TABLE theirs (id integer)")
    assert "has tables" in pm("copy-database", url, status=1).stderr
    assert "does not exist" in pm("copy-database", f"{url}_missing", status=1).stderr
    for wrong in ("sqlite:///other.db", " "):
        assert "postgresql://" in pm("copy-database", wrong, status=1).stderr
    assert current_pause() is None


@pytest.mark.one_database
def test_the_copy_waits_for_emails_that_are_being_sent(old, url, opened, monkeypatch):
    def finish(_seconds):
        pauses.append(current_pause())
        connection().execute(update(Email).values(lease_until=None))
        db.session.commit()

    pauses = []
    connection().execute(update(Email).values(lease_until=clock.now() + timedelta(minutes=1)))
    monkeypatch.setattr("pm.moving.original.sleep", finish)
    pm("copy-database", url)
    assert [each.sign for each in pauses] == ["The command pm copy-database was started"]
    with opened(url):
        assert (set(connection().scalars(select(Email.lease_until))), current_pause()) == ({None}, None)


@pytest.mark.one_database
def test_a_restored_database_stays_paused_when_it_moves(old, url, opened, tmp_path):
    next(tmp_path.glob("send-counter-*")).unlink()
    assert "was paused" in pm("copy-database", url).stderr
    with opened(url):
        assert current_pause()
