"""If no order can be stored, /readyz and `pm doctor` both fail and say why."""

from contextlib import contextmanager

import pytest
from sqlalchemy import event

from pm.extensions.database import connection, db
from pm.health import storage
from pm.health.job_runs import last_runs
from tests.support.commands import pm


def assert_both_fail(client, cause):
    response = client.get("/readyz")
    assert response.status_code == 503
    for said in (response.json["detail"], pm("doctor", status=1).stdout):
        assert "No order can be stored" in said
        assert cause in said


@contextmanager
def on_every_connection(statement):
    def run(connection, _record):
        connection.execute(statement)
        connection.commit()

    def reconnect():
        db.session.close()
        db.engine.dispose()

    reconnect()
    event.listen(db.engine, "connect", run)
    try:
        yield
    finally:
        event.remove(db.engine, "connect", run)
        reconnect()


def test_asking_leaves_nothing_behind_and_can_be_repeated(client):
    assert [client.get("/readyz").status_code for _ in range(2)] == [200, 200]
    assert last_runs() == {}


def test_a_read_only_database_is_named(client, database):
    statement, cause = {
        "sqlite": ("PRAGMA query_only = ON", "readonly database"),
        "postgresql": ("SET default_transaction_read_only = on", "read-only or a standby"),
    }[database]
    with on_every_connection(statement):
        assert_both_fail(client, cause)
    assert client.get("/readyz").status_code == 200


@pytest.mark.one_database
def test_a_full_disk_beside_sqlite_is_named(client, monkeypatch):
    monkeypatch.setattr(storage, "TemporaryFile", lambda dir: open("/dev/full", "wb"))  # noqa: PTH123, SIM115
    assert_both_fail(client, "No space left on device")


@pytest.mark.one_database("postgresql")
def test_a_postgresql_that_can_change_rows_but_add_no_page_is_named(client):
    connection().exec_driver_sql(
        "CREATE FUNCTION full_disk() RETURNS event_trigger LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE disk_full USING message = 'No space left on device'; END $$;"
        "CREATE EVENT TRIGGER full_disk ON ddl_command_end WHEN TAG IN ('CREATE TABLE AS') EXECUTE FUNCTION full_disk()"
    )
    try:
        assert_both_fail(client, "No space left on device")
    finally:
        connection().exec_driver_sql("DROP FUNCTION full_disk CASCADE")
        db.session.commit()
