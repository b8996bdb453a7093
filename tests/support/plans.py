"""The work that the databases report for a query, which unlike time is the same on every run."""

from contextlib import contextmanager

from sqlalchemy import event

from pm.extensions.database import connection, db, is_postgresql


@contextmanager
def noted_queries(entry_for):
    """Gives a list with the entry for each statement that runs in the block, where it has one."""
    queries = []

    def note(_connection, _cursor, statement, parameters, *_):
        if entry := entry_for(statement, parameters):
            queries.append(entry)

    event.listen(db.engine, "before_cursor_execute", note)
    try:
        yield queries
    finally:
        event.remove(db.engine, "before_cursor_execute", note)


def queries_of(table):
    return noted_queries(lambda statement, parameters: f"FROM {table}" in statement and (statement, parameters))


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
