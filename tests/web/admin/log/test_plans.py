"""The work that the databases report for the log's queries, which unlike time is the same on every run."""

from contextlib import contextmanager

from sqlalchemy import event

from benchmarks.log_grid import fill
from pm.extensions import paging
from pm.extensions.database import connection, db, is_postgresql
from pm.outbox import log
from pm.outbox.models import Email
from pm.web import grid, long_grid
from pm.web.admin.log import filters
from tests.support.builders import ago

EMAILS = 10_000


@contextmanager
def queries_of_emails():
    queries = []

    def note(_connection, _cursor, statement, parameters, *_):
        if "FROM emails" in statement:
            queries.append((statement, parameters))

    event.listen(db.engine, "before_cursor_execute", note)
    try:
        yield queries
    finally:
        event.remove(db.engine, "before_cursor_execute", note)


def work_of(statement, parameters):
    """The rows that PostgreSQL reads, or SQLite's instructions in threes, which is the fewest that a row takes."""
    if is_postgresql():
        (explained,) = connection().exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters).scalar()
        return rows_read(explained["Plan"])
    sqlite, ticks = connection().connection.dbapi_connection, []
    sqlite.set_progress_handler(lambda: ticks.append(1), 30)
    sqlite.execute(statement, parameters).fetchall()
    sqlite.set_progress_handler(None, 0)
    return len(ticks) * 10


def rows_read(plan):
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return own * ("Relation Name" in plan) + sum(map(rows_read, plan.get("Plans", ())))


def test_no_filter_search_or_chunk_of_an_export_reads_much_of_the_log(admin, monkeypatch):
    urls = fill(EMAILS)
    for module in (grid, long_grid, filters):
        monkeypatch.setattr(module, "MAX_ROWS", 5)
    for name, url in urls.items():
        with queries_of_emails() as queries:
            assert bool(admin.get(url).html.css(".email-grid")) == (name != "no such order"), name
        assert max(work_of(*query) for query in queries) < EMAILS / 5, name

    monkeypatch.setattr(paging, "CHUNK", 100)
    with queries_of_emails() as queries:
        assert len(list(log.entries(Email.status == "sent", Email.created_at > ago(days=30)))) > 3_000
    assert work_of(*queries[len(queries) // 2]) < 2 * work_of(*queries[1])
