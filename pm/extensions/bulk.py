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
    Select,
    Text,
    bindparam,
    cast,
    column,
    func,
    literal,
    literal_column,
    null,
    select,
    true,
    union_all,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.sql.schema import ScalarElementColumnDefault

from pm.extensions.database import Model, cached_statement, connection, is_postgresql, table_of, upsert
from pm.extensions.reason import Reason, stored_form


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
    along: Sequence[Insertion] = (),
) -> CursorResult[*tuple[Any, ...]]:
    """Leaves out each row whose key is taken or, given that key, overwrites all but the columns to keep.

    `along` is for other tables, which do not refer to each other or to this. PostgreSQL needs one statement for all.
    """
    others = [each for each in along if each.rows]
    if others and not is_postgresql():
        for each in others:
            insert_rows(*each)
        others = []
    shapes = tuple((each.model, tuple(each.rows[0]), each.replacing) for each in others)
    parameters = {each.model.__tablename__: _as_json(each.rows) for each in others} | {"rows": _as_json(rows)}
    return connection().execute(_insert(model, tuple(rows[0]), replacing, keep, returning, shapes), parameters)


def insert_together(*insertions: Insertion) -> None:
    if wanted := [each for each in insertions if each.rows]:
        insert_rows(*wanted[-1], along=wanted[:-1])


def read_together(*selects: Select[*tuple[Any, ...]]) -> Executable:
    """The rows of all in one statement. Each row has every column by its name, and None in those of the others."""
    types = {name: each.type for query in selects for name, each in query.selected_columns.items()}

    def widened(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        own = query.selected_columns
        columns = (own[name] if name in own else cast(null(), type).label(name) for name, type in types.items())
        return query.with_only_columns(*columns)

    return union_all(*map(widened, selects))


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


def one_of(value: Any, parameter: str, *, one_plan: bool = False) -> ColumnElement[bool]:
    """IN, for a statement that is built once and given a list under that name.

    PostgreSQL plans anew for each short list. `one_plan` hides the list from it, so use it only with `prefer_indexes`.
    """
    listed = JSON().with_variant(ARRAY(Text if value.type.python_type is str else value.type), "postgresql")
    values = bindparam(parameter, type_=listed)
    return (_OneOfHidden if one_plan else _OneOf)(value, values).as_comparison(1, 2)


class _OneOf(FunctionElement[bool]):
    inherit_cache = True
    for_postgresql = "{} = ANY({})"
    for_sqlite = "{} IN (SELECT value FROM json_each({}))"


class _OneOfHidden(_OneOf):
    inherit_cache = True
    for_postgresql = "{} = ANY(ARRAY(SELECT unnest({})))"


@compiles(_OneOf)
def _compile_one_of(element: _OneOf, compiler: SQLCompiler, **options: Any) -> str:
    form = element.for_postgresql if compiler.dialect.name == "postgresql" else element.for_sqlite
    return form.format(*(compiler.process(each, **options) for each in element.clauses))


@cached_statement
def _insert(
    model: type[Model],
    names: tuple[str, ...],
    key: tuple[str, ...],
    keep: tuple[str, ...],
    returning: tuple[str, ...],
    along: tuple[tuple[type[Model], tuple[str, ...], tuple[str, ...]], ...],
) -> Executable:
    others = (_insert_from(shape[0].__tablename__, *shape).cte() for shape in along)
    statement = _insert_from("rows", model, names, key, keep).add_cte(*others)
    return statement.returning(*table_of(model).c[returning]) if returning else statement


def _insert_from(
    parameter: str, model: type[Model], names: tuple[str, ...], key: tuple[str, ...], keep: tuple[str, ...] = ()
) -> Insert:
    rows = rows_parameter(*table_of(model).c[names], name=parameter)
    # Spelled out, since SQLAlchemy loses the defaults of a statement that has several inserts.
    defaults = {
        each.name: literal(each.default.arg, each.type)
        for each in table_of(model).c
        if each.name not in names and isinstance(each.default, ScalarElementColumnDefault)
    }
    # Without a WHERE, SQLite takes ON CONFLICT for a part of the FROM.
    insert = upsert(model).from_select([*names, *defaults], select(rows, *defaults.values()).where(true()))
    changes = {name: insert.excluded[name] for name in names if name not in key + keep}
    return insert.on_conflict_do_update(index_elements=key, set_=changes) if key else insert.on_conflict_do_nothing()


def _as_json(rows: Sequence[Mapping[str, Any]]) -> str:
    return json.dumps(list(map(_with_stored_reasons, rows)), default=_as_stored)


def _with_stored_reasons(row: Mapping[str, Any]) -> dict[str, Any]:
    has_reason = Reason in map(type, row.values())  # few rows have one, and this takes no call for each value
    return {name: stored_form(value) for name, value in row.items()} if has_reason else dict(row)


def _as_stored(moment: datetime) -> str:
    """As SQLAlchemy writes times for SQLite. PostgreSQL reads that too, since its sessions are in UTC."""
    return moment.astimezone(UTC).isoformat(" ", "microseconds").removesuffix("+00:00")
