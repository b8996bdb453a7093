import sqlite3
from contextlib import closing
from unittest.mock import Mock

import psycopg
import pytest

from pm.app import create_app
from pm.errors import UserError
from pm.extensions import connections
from pm.extensions.database import connection, db
from pm.extensions.schema import migrate
from tests.support.builders import emails, make_rule, placed, report, send, set_settings
from tests.support.mail import MailServer
from tests.support.servers import PgBouncer

KEY = {"SECRET_KEY": "the key for the tests"}
CARELESS = "ALTER DATABASE {0} SET synchronous_commit = off; ALTER DATABASE {0} SET TIME ZONE 'Asia/Tokyo'"


def settings_of_a_transaction():
    names = ("synchronous_commit", "TimeZone", "idle_in_transaction_session_timeout", "jit")
    found = [connection().exec_driver_sql(f"SHOW {name}").scalar() for name in names]
    db.session.commit()
    return found


def make_careless(postgresql, url):
    with psycopg.connect(postgresql.url("postgres")) as direct:
        direct.execute(CARELESS.format(url.rpartition("/")[2]))


def test_behind_pgbouncer_in_transaction_mode_each_order_is_mailed_once(postgresql):
    with PgBouncer(postgresql) as pooler, MailServer() as mail:
        make_careless(postgresql, pooler.url)
        app = create_app(KEY | {"DATABASE_URL": pooler.url, "SMTP_URL": mail.url})
        with app.app_context():
            migrate()
            set_settings(sender_email="shop@example.com")
            make_rule()
            for id in range(8):  # psycopg prepares a statement after its fifth run
                report(placed(str(id)))
                send()
            assert [email.status for email in emails()] == ["sent"] * 8
            db.session.commit()
            assert settings_of_a_transaction() == ["on", "UTC", "1min", "off"]
        assert app.test_client().get("/readyz").status_code == 200
    assert len(mail.received) == 8


def test_a_direct_connection_is_set_up_once_and_keeps_its_prepared_statements(postgresql):
    make_careless(postgresql, url := postgresql.new_database())
    with create_app(KEY | {"DATABASE_URL": url}, routes=False).app_context():
        for _ in range(8):
            assert settings_of_a_transaction() == ["on", "UTC", "1min", "off"]
        assert connection().exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar()
        db.session.close()
        db.engine.dispose()


def test_an_old_sqlite_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(UserError, match=r"SQLite 3\.35 or newer is needed.* DATABASE_URL"):
        create_app({"PM_DATA_DIR": str(tmp_path)})


def test_an_old_postgresql_is_refused(postgresql, monkeypatch):
    monkeypatch.setattr(connections, "OLDEST_POSTGRESQL", 99)
    app = create_app(KEY | {"DATABASE_URL": postgresql.url("postgres")}, routes=False)
    with app.app_context(), pytest.raises(UserError, match="PostgreSQL 99 or newer is needed"):
        migrate()


def test_sqlite_overwrites_what_is_deleted_however_it_was_built(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "pm.sqlite3")) as direct:
        direct.execute("PRAGMA secure_delete=OFF")
        connections.prepare_connection(direct, None)
        direct.executescript("CREATE TABLE t AS SELECT 'ann@example.com' AS email; DELETE FROM t WHERE email > ''")
    assert b"ann@example.com" not in file.read_bytes()


def test_a_connection_is_pinged_only_after_a_rest_and_replaced_if_the_server_has_closed_it(postgresql, monkeypatch):
    def session_id():
        id = connection().exec_driver_sql("SELECT pg_backend_pid()").scalar()
        db.session.commit()
        return id

    with create_app(KEY | {"DATABASE_URL": postgresql.new_database()}, routes=False).app_context():
        monkeypatch.setattr(db.engine.dialect, "do_ping", ping := Mock(wraps=db.engine.dialect.do_ping))
        monkeypatch.setattr(connections, "TRUSTED_SECONDS", 600)
        first = session_id()
        assert session_id() == first
        assert not ping.called
        with psycopg.connect(postgresql.url("postgres")) as direct:
            direct.execute("SELECT pg_terminate_backend(%s, 10000)", [first])
        monkeypatch.setattr(connections, "TRUSTED_SECONDS", 0)
        assert session_id() != first
        db.engine.dispose()
