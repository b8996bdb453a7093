"""What users stored with a release opens, whole, in this one."""

import gzip
import sqlite3
from collections import Counter
from contextlib import closing
from importlib import import_module
from pathlib import Path

import psycopg
import pytest
from alembic import command
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import MetaData, select, sql, update
from sqlalchemy.exc import IntegrityError

from pm.accounts.sign_in import authenticate, find_user
from pm.accounts.two_factor import use_code
from pm.app import create_app
from pm.documents.models import Pdf, PdfPiece
from pm.errors import UserError
from pm.extensions.database import connection, db
from pm.extensions.reason import Reason, ReasonText
from pm.extensions.schema import migrate
from pm.matching.matcher import Conditions
from pm.outbox.actions import pause_if_restored, resume_moved
from pm.outbox.figures.reading import figures_by_rule
from pm.outbox.models import Attempt, Email, Mailing
from pm.rules.models import Rule
from pm.rules.ruleset import rule_named
from pm.stores.lookup import source_named
from pm.webhooks.models import Webhook, WebhookMessage
from tests.release.fill import VARIABLES, migration_hashes
from tests.support import recalls, webhooks
from tests.support.admin import PASSWORD, AdminClient
from tests.support.builders import PDF, ago, emails, make_due, placed, report, send
from tests.support.mail import MailServer
from tests.support.sign_in import code_at

reason_codes = import_module("migrations.versions.0006_reason_codes")
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/migrations.sha256"))
RENAMED = {"shop_id": "external_id", "view_at": "snapshot_at", "losses": "expired_leases", "walking": "in_progress"}
DROPPED = {("users", "session_token")}  # sessions are rows now, and everybody signs in once more
REWORDED = {
    "The mail server refused the mailbox for good": "The mail server refused the mailbox permanently",
    "The name ends like a language, and was read as part of the SKU": (
        "Check the SKU: the end of the file name looks like a language, but we read it as part of the SKU"
    ),
    "The end of the name was read as a language, and may be part of the SKU": (
        "Check the language: we read the end of the file name as a language, but it may be part of the SKU"
    ),
}
REASON_COLUMNS = {
    (table.name, column.name)
    for table in db.metadata.tables.values()
    for column in table.columns
    if isinstance(column.type, ReasonText)
}
PAGES = "/ /rules/1 /templates/1 /blocks/1 /documents/1 /orders/1 /sources/2 /proof /audit"
STORED_PDF = b"%PDF-1.4\n" + bytes(range(256)) * 8 + b"\n%%EOF\n"  # 1.0.0 took it, and so it is still sent


def of_releases(releases):
    return pytest.mark.parametrize("release", releases, ids=lambda path: path.name)


@pytest.fixture
def restored(release, database, request, tmp_path):
    dump = gzip.decompress((release / f"{database}.sql.gz").read_bytes()).decode()
    variables = VARIABLES | {"PM_DATA_DIR": str(tmp_path)}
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


def as_renamed(tables):
    """The released tables, under today's column names, and with their reasons in words."""
    for each in tables:
        if each.name == "pdfs":  # each is smaller than a piece
            pieces = select(PdfPiece.content).where(PdfPiece.sha256 == Pdf.sha256).scalar_subquery()
            yield (
                select(*(pieces if old.name == "content" else sql.column(old.name, old.type) for old in each.columns))
                .select_from(Pdf)
                .subquery("pdfs")
            )
            continue
        names = (RENAMED.get(old.name, old.name) for old in each.columns)
        types = (ReasonText if (each.name, old.name) in REASON_COLUMNS else old.type for old in each.columns)
        yield sql.table(each.name, *map(sql.column, names, types))


def without_dropped(tables):
    for each in tables:
        kept = (sql.column(old.name, old.type) for old in each.columns if (each.name, old.name) not in DROPPED)
        yield sql.table(each.name, *kept)


def rows_of(tables):
    return {table.name: sorted(connection().execute(select(table)).all(), key=repr) for table in tables}


def reworded(value):
    """A stored value, in today's words if it begins with a reason."""
    if not isinstance(value, str):
        return value
    reason, colon, detail = value.partition(": ")
    return REWORDED.get(reason, reason) + colon + detail


def all_tables():
    (found := MetaData()).reflect(connection(), only=lambda name, _: name != "alembic_version")
    return found.tables.values()


def sqlite_internals():
    """What SQLAlchemy does not compare: the last ids given out, AUTOINCREMENT, and the conditions of indexes."""
    queries = (
        "SELECT name, seq FROM sqlite_sequence",
        "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'",
        "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL",
    )
    return [sorted(connection().exec_driver_sql(query).all()) for query in queries]


def migrate_with(monkeypatch, upgrade):
    """Runs a migration that is not one of the project's."""
    monkeypatch.setattr("pm.extensions.schema._is_current", lambda: False)
    monkeypatch.setattr(command, "upgrade", lambda *_: upgrade(Operations(MigrationContext.configure(connection()))))
    migrate()


@pytest.mark.one_database
@of_releases(RELEASES[-1:])
def test_rebuilding_any_sqlite_table_keeps_every_row_and_reuses_no_id(restored, monkeypatch):
    connection().exec_driver_sql("UPDATE sqlite_sequence SET seq = seq + 10")  # as after deleting the newest rows
    db.session.commit()
    tables = all_tables()
    before = rows_of(tables), sqlite_internals()

    def rebuild_all(op):
        for table in tables:
            with op.batch_alter_table(table.name, recreate="always"):
                pass

    migrate_with(monkeypatch, rebuild_all)
    assert (rows_of(tables), sqlite_internals()) == before
    with pytest.raises(IntegrityError):
        connection().exec_driver_sql("UPDATE revisions SET document_id = 999")


@pytest.mark.one_database
@of_releases(RELEASES[:1])
def test_a_migration_that_would_break_a_reference_changes_nothing(restored, monkeypatch):
    before = rows_of(tables := all_tables())
    with pytest.raises(UserError, match="references in: revisions"):
        migrate_with(monkeypatch, lambda op: op.execute("DELETE FROM documents"))
    assert rows_of(tables) == before


@of_releases(RELEASES[:1])
def test_the_rules_figures_begin_with_what_the_log_holds(restored):
    migrate()
    accepted = select(Email.rule_id).join(Attempt).where(Attempt.result == "accepted", Attempt.diverted_to.is_(None))
    figures = figures_by_rule(ago(days=36_500))
    for name, query in (("matched", select(Email.rule_id)), ("sent", accepted)):
        logged = Counter(connection().scalars(query))
        assert logged
        assert Counter({rule_id: each[name] for rule_id, each in figures.items()}) == logged


@of_releases(RELEASES)
def test_a_released_migration_is_never_edited(release):
    assert set((release / "migrations.sha256").read_text().splitlines()) <= set(migration_hashes())


REWRITTEN = {
    ("emails", "error"): {
        "The rule was deleted": "[rule_deleted]",
        "The order was cancelled": "[order_cancelled]",
        "The order was cancelled by an edit, and another replaces it": "[order_replaced]",
        "The address is suppressed: Added by an admin: Jörg: 100%": "[suppressed][added_by_admin]: Jörg: 100%",
        "The address is suppressed: 550": "[suppressed]: 550",
        "Cancelled by an admin: The rule was deleted": "[cancelled_by]: The rule was deleted",
        "The rule was deleted by hand: why": "The rule was deleted by hand: why",
    },
    ("emails", "note"): {
        "Copy accepted: a@example.com, 250\nCopy not sent: b": "[copy_sent]: a@example.com, 250\n[copy_failed]: b",
        "Unknown\nCopy accepted": "Unknown\nCopy accepted",
    },
    ("attempts", "reply"): {"A document is missing: A": "[document_missing]: A", "250 ok: 1": "250 ok: 1", "": ""},
    ("suppressions", "reason"): {"The buyer unsubscribed": "[unsubscribed]"},
    ("outage", "error"): {"The mail server refused the login: 535": "[login_refused]: 535"},
    ("deliveries", "note"): {
        "The shop fails to give this record. Put it right there, then replay: order 7\n"
        "The shop took too long to answer": "[unfetched]: order 7\n[shop_too_slow]"
    },
    ("polls", "error"): {"The worker's log has the cause": "[poll_crashed]"},
    ("document_uploads", "doubt"): {
        "The name ends like a language, and was read as part of the SKU": "[language_or_sku]"
    },
    ("database_identity", "sign"): {"More has been sent than it knows of": "[counter_ahead]"},
}


@of_releases(RELEASES[:1])
def test_each_stored_sentence_becomes_its_code_and_other_text_is_kept(restored):
    released = {(table.name, column.name) for table in all_tables() for column in table.columns}
    assert REWRITTEN.keys() >= REASON_COLUMNS & released
    migrate()
    for (table, name), cases in REWRITTEN.items():
        column = sql.table(table, sql.column(name)).c[name]
        for sentence, expected in cases.items():
            connection().execute(column.table.update().values({name: sentence}))
            with Operations.context(MigrationContext.configure(connection())):
                reason_codes.upgrade()
            assert set(connection().scalars(select(column))) == {expected}


@pytest.mark.one_database
def test_every_code_that_the_migration_writes_has_words():
    tables = [value for name, value in vars(reason_codes).items() if name.isupper()]
    codes = [f"[{code}]" for table in tables for code in table]
    assert len(codes) > 60
    assert [code for code in codes if Reason(code) == code] == []


def migrate_and_compare(release):
    """A migration that moves or rewrites values must show here where they went."""
    is_first = release == RELEASES[0]
    released = list(without_dropped(all_tables()))
    before = rows_of(released)
    assert all(before.values())
    migrate()
    if is_first:  # a reason is a code now, and says the same
        before = {name: [tuple(map(reworded, row)) for row in rows] for name, rows in before.items()}
    assert rows_of(as_renamed(released) if is_first else released) == before


def open_pages(app, paths):
    admin = AdminClient(app, app.response_class).sign_in(authenticate("owner@example.com", PASSWORD, "192.0.2.2"))
    assert {path: admin.get(path).status_code for path in paths.split()} == dict.fromkeys(paths.split(), 200)


def resume_the_copy(server):
    """From 2.0.0 on, a database knows that it was restored, and a dump is no exception."""
    send()
    assert server.received == []
    assert pause_if_restored()
    resume_moved()


@of_releases(RELEASES)
def test_migrating_keeps_every_value_and_the_shop_carries_on(restored, release):
    app, server = restored
    migrate_and_compare(release)
    mailing = db.session.scalars(select(Mailing).filter_by(outdated=True)).one()
    assert Conditions.from_json(mailing.conditions) == db.session.get_one(Rule, mailing.rule_id).conditions
    open_pages(app, f"{PAGES} /log/{emails()[0].id} /mailings/{mailing.id}")
    assert source_named("magento").credentials() == {"access_token": "the-access-token"}
    assert report(placed("ann", store="de"))[0].queued == []
    assert report(placed("new", email="gone@example.com"))[0].queued == ["solvents"]

    pdf, expected = STORED_PDF, {}
    if release != RELEASES[0]:
        carry_on_with_what_2_0_0_added(app, server)
        pdf, expected = PDF, {"hal@example.com": []}  # the follow-up
    make_due()
    send()
    expected |= {"ann@example.com": [pdf, pdf + b"revised"], "bo@example.com": [pdf, pdf + b"en"]}
    assert sorted((each.recipients[0], [*each.attachments.values()]) for each in server.received) == sorted(
        expected.items()
    )


def carry_on_with_what_2_0_0_added(app, server):
    resume_the_copy(server)
    recall = rule_named("recall")
    open_pages(app, f"/recalls/{recall.id} /templates/{recall.template_id} /pictures /webhooks/1")
    assert [recalls.buyer(recall, name).choice for name in ("di", "ed", "flo")] == ["repair", "refund", None]
    use_code(find_user("careful@example.com"), code_at(30), "192.0.2.2")
    with webhooks.Receiver() as receiver:
        db.session.get_one(Webhook, 1).url = receiver.url
        db.session.execute(update(WebhookMessage).values(due_at=ago(seconds=1)))
        webhooks.post_due()
    assert [each["data"]["recipient"] for each in receiver.received] == ["hal@example.com"]
