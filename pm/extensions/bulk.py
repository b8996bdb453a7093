"""Many rows or values as one parameter. The statement's text never changes, and no limit on parameters applies."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ARRAY,
    JSON,
    ColumnElement,
    CursorResult,
    Executable,
    FromClause,
    Insert,
    Text,
    bindparam,
    cast,
    column,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from pm.extensions.database import Model, cached_statement, connection, is_postgresql, table_of, upsert
from pm.extensions.reason import stored_form


class Insertion(NamedTuple):
    model: type[Model]
    rows: Sequence[Mapping[str, Any]]
    replacing: tuple[str, ...] = ()


def insert_rows(
    model: type[Model],
    rows: Sequence[Mapping[str, Any]],
    replacing: tuple[str, ...] = (),
    keep: tuple[str, ...] = (),
    returning: tuple[str, ...] = (),
) -> CursorResult[*tuple[Any, ...]]:
    """Leaves out each row whose key is taken or, given that key, overwrites all but the columns to keep."""
    return run_with_rows(_insert(model, tuple(rows[0]), replacing, keep, returning), rows)


def insert_together(*insertions: Insertion) -> None:
    """As `insert_rows`, for different tables that do not refer to each other. PostgreSQL needs one statement."""
    wanted = [each for each in insertions if each.rows]
    if wanted and is_postgresql():
        statement = _inserts(*((model, tuple(rows[0]), key) for model, rows, key in wanted))
        connection().execute(statement, {model.__tablename__: _as_json(rows) for model, rows, _ in wanted})
    else:
        for each in wanted:
            insert_rows(*each)


def rows_parameter(*like: Any, name: str = "rows") -> FromClause:
    """A table with columns of these names and types, for a statement that is built once. `run_with_rows` fills it."""
    rows = bindparam(name, type_=Text)
    if is_postgresql():
        columns = (column(each.name, each.type) for each in like)
        table = func.json_to_recordset(cast(rows, JSON)).table_valued(*columns).render_derived(with_types=True)
        # No limit, but the planner then expects 10 rows. For its usual 100, it would read all of a small table.
        return select(table).limit(literal_column("(SELECT CAST(NULL AS bigint))")).subquery()
    row = func.json_each(rows).table_valued("value").c.value
    fields = (func.json_extract(row, literal_column(f"'$.{each.name}'")).label(each.name) for each in like)
    return select(*fields).subquery()


def run_with_rows(statement: Executable, rows: Sequence[Mapping[str, Any]]) -> CursorResult[*tuple[Any, ...]]:
    return connection().execute(statement, {"rows": _as_json(rows)})


def one_of(value: Any, parameter: str) -> ColumnElement[bool]:
    """IN, for a statement that is built once and given a list under that name."""
    listed = JSON().with_variant(ARRAY(Text if value.type.python_type is str else value.type), "postgresql")
    return _OneOf(value, bindparam(parameter, type_=listed)).as_comparison(1, 2)


class _OneOf(FunctionElement[bool]):
    inherit_cache = True


@compiles(_OneOf)
def _compile_one_of(element: _OneOf, compiler: SQLCompiler, **options: Any) -> str:
    form = "{} = ANY({})" if compiler.dialect.name == "postgresql" else "{} IN (SELECT value FROM json_each({}))"
    return form.format(*(compiler.process(each, **options) for each in element.clauses))


@cached_statement
def _insert(
    model: type[Model], names: tuple[str, ...], key: tuple[str, ...], keep: tuple[str, ...], returning: tuple[str, ...]
) -> Executable:
    statement = _insert_from("rows", model, names, key, keep)
    return statement.returning(*table_of(model).c[returning]) if returning else statement


@cached_statement
def _inserts(*shapes: tuple[type[Model], tuple[str, ...], tuple[str, ...]]) -> Executable:
    *others, last = (_insert_from(model.__tablename__, model, names, key) for model, names, key in shapes)
    return last.add_cte(*(each.cte() for each in others))


def _insert_from(
    parameter: str, model: type[Model], names: tuple[str, ...], key: tuple[str, ...], keep: tuple[str, ...] = ()
) -> Insert:
    rows = rows_parameter(*table_of(model).c[names], name=parameter)
    # Without a WHERE, SQLite takes ON CONFLICT for a part of the FROM.
    insert = upsert(model).from_select(names, select(rows).where(true()))
    changes = {name: insert.excluded[name] for name in names if name not in key + keep}
    return insert.on_conflict_do_update(index_elements=key, set_=changes) if key else insert.on_conflict_do_nothing()


def _as_json(rows: Sequence[Mapping[str, Any]]) -> str:
    return json.dumps([{name: stored_form(value) for name, value in row.items()} for row in rows], default=_as_stored)


def _as_stored(moment: datetime) -> str:
    """As SQLAlchemy writes times for SQLite. PostgreSQL reads that too, since its sessions are in UTC."""
    return moment.astimezone(UTC).isoformat(" ", "microseconds").removesuffix("+00:00")
