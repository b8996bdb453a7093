"""What users stored with a release opens, whole, in this one."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import MetaData, select

from pm.accounts.sign_in import authenticate
from pm.app import create_app
from pm.extensions.database import connection, db
from pm.extensions.schema import migrate
from pm.stores.directory import source_named
from tests.release.fill import SECRET_KEY, migration_hashes
from tests.support.admin import PASSWORD, AdminClient
from tests.support.builders import PDF, placed, report, send
from tests.support.mail import MailServer
from tests.support.mailings import pdf

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/migrations.sha256"))
pytestmark = pytest.mark.parametrize("release", RELEASES or [None], ids=lambda path: path and path.name)
PAGES = "/ /rules/1 /templates/1 /blocks/1 /documents/1 /log/1 /orders/1 /mailings/1 /sources/2 /proof /audit"


@pytest.fixture
def restored(release, database, request, tmp_path):
    dump = gzip.decompress((release / f"{database}.sql.gz").read_bytes()).decode()
    variables = {"PM_DATA_DIR": str(tmp_path), "SECRET_KEY": SECRET_KEY}
    if database == "sqlite":
        with closing(sqlite3.connect(tmp_path / "pm.sqlite3")) as empty:
            empty.executescript(dump)
    else:
        variables["DATABASE_URL"] = request.getfixturevalue("postgresql").new_database()
        with psycopg.connect(variables["DATABASE_URL"]) as empty:
            empty.execute(dump)
    with MailServer() as server, (app := create_app(variables | {"SMTP_URL": server.url})).app_context():
        yield app, server
        db.session.close()
        db.engine.dispose()


def rows_of(tables):
    return {table.name: sorted(connection().execute(select(table)).all(), key=repr) for table in tables}


def test_a_released_migration_is_never_edited(release):
    assert set((release / "migrations.sha256").read_text().splitlines()) <= set(migration_hashes())


def test_migrating_keeps_every_value_and_the_shop_carries_on(restored):
    app, server = restored
    (released := MetaData()).reflect(connection(), only=lambda name, _: name != "alembic_version")
    before = rows_of(released.tables.values())
    assert all(before.values())
    migrate()
    # A migration that moves or rewrites values must show here where they went.
    assert rows_of(released.tables.values()) == before

    admin = AdminClient(app, app.response_class).sign_in(authenticate("owner@example.com", PASSWORD, "192.0.2.2"))
    assert {page: admin.get(page).status_code for page in PAGES.split()} == dict.fromkeys(PAGES.split(), 200)
    assert source_named("magento").credentials() == {"access_token": "the-access-token"}
    assert report(placed("ann", store="de"))[0].queued == []
    assert report(placed("new", email="gone@example.com"))[0].queued == ["solvents"]
    send()
    assert {message.recipients[0]: list(message.attachments.values()) for message in server.received} == {
        "ann@example.com": [PDF, pdf("revised")],
        "bo@example.com": [PDF, pdf("en")],
    }
