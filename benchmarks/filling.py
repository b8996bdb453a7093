"""Fills PostgreSQL's tables quickly: building an index once takes a fraction of adding to it row by row."""

from contextlib import contextmanager

from sqlalchemy import text

from pm.extensions.database import db, is_postgresql

_INDEXES = """
SELECT 'DROP INDEX ' || indexrelid::regclass, pg_get_indexdef(indexrelid) FROM pg_index
WHERE indrelid::regclass::text = ANY(:tables) AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
"""
_CONSTRAINTS = """
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint WHERE conrelid::regclass::text = ANY(:tables) AND contype IN ('f', 'u')
"""


@contextmanager
def filling(*tables):
    """Commits, and leaves the tables as autovacuum would have left them after a long time."""
    if not is_postgresql():
        yield
        db.session.commit()
        return
    found = (db.session.execute(text(query), {"tables": list(tables)}).all() for query in (_INDEXES, _CONSTRAINTS))
    drops, adds = zip(*(pair for pairs in found for pair in pairs), strict=True)
    _run("SET LOCAL maintenance_work_mem = '256MB'", "SET LOCAL work_mem = '128MB'", *drops)
    yield
    _run(*adds)
    db.session.commit()
    with db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as outside_a_transaction:
        for statement in (f"VACUUM ANALYZE {', '.join(tables)}", "CHECKPOINT"):
            outside_a_transaction.execute(text(statement))


def _run(*statements):
    for statement in statements:
        db.session.connection().exec_driver_sql(statement)
