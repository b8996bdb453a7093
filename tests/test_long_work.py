"""Long work is done outside SQLite's one write lock, or in short turns, so that it holds up no order."""

from contextlib import contextmanager

import pytest
from sqlalchemy import event, func, select, update

from pm.documents.models import Document, Pdf
from pm.documents.pdfs import commit_pdf, prune_pdfs
from pm.documents.uploads import add_uploads, discard_uploads
from pm.extensions.database import connection, db
from pm.matching.index import PatternIndex
from pm.outbox import reasons
from pm.setup.actions import delete_rule, delete_store
from tests.support.admin import make_user
from tests.support.builders import PDF, ago, emails, make_rule, make_source, make_store, placed, report
from tests.support.commands import pm
from tests.support.plans import noted_queries


@contextmanager
def rows_by_commit(start):
    """How many rows each transaction changed, by statements with this start."""
    counts, cursors = [], []

    def note(_connection, cursor, statement, *_):
        if statement.startswith(start):
            cursors.append((cursor, cursor.rowcount))

    def count(_connection):
        # With RETURNING, SQLite knows the number only once the rows are fetched, and psycopg has forgotten it by then.
        counts.append(sum(max(1, at_first, cursor.rowcount) for cursor, at_first in cursors))
        cursors.clear()

    listeners = {"after_cursor_execute": note, "commit": count}
    for name, listener in listeners.items():
        event.listen(db.engine, name, listener)
    try:
        yield counts
    finally:
        for name, listener in listeners.items():
            event.remove(db.engine, name, listener)


@pytest.mark.one_database
def test_the_rules_index_is_built_before_an_order_takes_the_lock(app, monkeypatch):
    make_rule(trigger="invoice.created")
    make_source()
    build, locked = PatternIndex.__init__, []

    def noting(index, entries):
        locked.append(connection().connection.dbapi_connection.in_transaction)
        build(index, entries)

    monkeypatch.setattr(PatternIndex, "__init__", noting)
    report(placed() | {"type": "invoice.created"})
    assert (len(emails()), set(locked)) == (1, {False})


@pytest.mark.parametrize("reason", [reasons.RULE_DELETED, reasons.STORE_DELETED])
def test_deleting_a_rule_or_store_cancels_its_many_emails_in_turns(app, monkeypatch, reason):
    for module in ("extensions.paging", "outbox.cancel"):
        monkeypatch.setattr(f"pm.{module}.CHUNK", 2)
    rule, store = make_rule(), make_store()
    make_source(store_map={"de": store.id})
    report(*(placed(str(number), store="de") for number in range(5)))
    with rows_by_commit("UPDATE emails") as counts:
        cancelled = delete_rule(rule) if reason == reasons.RULE_DELETED else delete_store(store)
    assert (cancelled, max(counts), {email.error for email in emails()}) == (5, 2, {reason})


def test_a_bulk_upload_is_stored_and_pruned_a_pdf_at_a_time(app):
    user_id = make_user().id
    with rows_by_commit("INSERT INTO pdfs") as counts:
        add_uploads(user_id, "safety", [(f"{name}.pdf", PDF + name.encode()) for name in "ABC"], lambda _: True)
    assert (sum(counts), max(counts)) == (3, 1)
    discard_uploads(user_id)
    db.session.execute(update(Pdf).values(stored_at=ago(days=2)))
    with rows_by_commit("DELETE FROM pdfs") as counts:
        assert prune_pdfs() == 3
    assert (max(counts), db.session.scalar(select(func.count()).select_from(Pdf))) == (1, 0)


def setup_of_documents(folder, count, more=""):
    for number in range(count):
        (folder / f"{number}.pdf").write_bytes(PDF + str(number).encode())
    entry = '[[documents]]\ncode = "d{0}"\nkind = "safety"\nskus = "S{0}"\nfiles = [{{ path = "{0}.pdf" }}]\n'
    (folder / "setup.toml").write_text("".join(map(entry.format, range(count))) + more)
    return folder / "setup.toml"


def test_an_import_stores_a_pdf_at_a_time_and_all_that_users_see_at_once(app, tmp_path):
    with rows_by_commit("INSERT INTO pdfs") as pdfs, rows_by_commit("INSERT INTO documents") as documents:
        pm("import", setup_of_documents(tmp_path, 3))
    assert [(one, bool(other)) for one, other in zip(pdfs, documents, strict=True) if one or other] == [
        (1, False)
    ] * 3 + [(0, True)]


def test_a_refused_import_takes_its_pdfs_back_but_not_one_that_an_open_form_has_uploaded(app, tmp_path):
    uploaded = commit_pdf("sheet.pdf", PDF + b"0")["sha256"]
    pm("import", setup_of_documents(tmp_path, 3, '[[rules]]\ncode = "idle"\nskus = "A"'), status=1)
    assert (db.session.scalars(select(Pdf.sha256)).all(), db.session.scalar(select(Document))) == ([uploaded], None)


@pytest.mark.one_database
def test_an_import_reads_no_more_often_for_more_documents(app, tmp_path):
    def reads(count):
        # Each PDF is looked up as it is stored, before the import takes the lock.
        with noted_queries(lambda sql, _: sql.startswith("SELECT") and "FROM pdfs" not in sql) as queries:
            pm("import", setup_of_documents(tmp_path, count))
        return len(queries)

    reads(1)
    assert reads(2) == reads(30)
