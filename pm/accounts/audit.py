"""Writes the audit trail, in the transaction of whatever it records."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from flask import g
from pydantic_core import to_jsonable_python
from sqlalchemy import Column, Table, event, insert, inspect, select
from sqlalchemy.orm import Mapper, Session

from pm.accounts.models import AuditEntry
from pm.extensions.audited import SECRET, UNAUDITED, Audited
from pm.extensions.database import Model, connection, db
from pm.text import translatable

HIDDEN = "•••"
Names = Mapping[tuple[type, Any], Any]  # by model and id


def act_as(actor: str) -> None:
    """Names who is behind the changes of this request or command."""
    g.actor = actor


def current_actor() -> str:
    return str(g.get("actor", "system"))


def record(action: str, kind: str, subject: str = "", /, **details: object) -> None:
    """Adds an entry. Changes to audited models need no call. Details must hold no secret and no buyer's address."""
    connection().execute(insert(AuditEntry), _entry(action, kind, subject, details))


def record_for(actor: str, action: str, kind: str, subject: str = "", /, **details: object) -> None:
    """Adds an entry for what a job has done on this person's word."""
    connection().execute(insert(AuditEntry), _entry(action, kind, subject, details) | {"actor": actor})


def _entry(action: str, kind: str, subject: str, details: dict[str, Any]) -> dict[str, Any]:
    entry = {"actor": current_actor(), "action": action, "kind": kind, "subject": subject}
    return entry | {"details": to_jsonable_python(details)}


@event.listens_for(db.session, "after_flush")
def _record_changes(session: Session, _context: object) -> None:
    entries = []
    # An import refers to thousands of rows that it has just written, and a query for each would keep the lock.
    written = (row for row in (*session.new, *session.dirty) if isinstance(row, Audited))
    names = {(type(row), vars(row).get("id")): vars(row).get(row.audit_label) for row in written}
    for action, rows in (
        (translatable("created"), session.new),
        (translatable("changed"), session.dirty),
        (translatable("deleted"), session.deleted),
    ):
        for row in rows:
            if isinstance(row, Audited) and isinstance(row, Model) and (changes := _changes(row, action, names)):
                entries.append(_entry(action, row.__tablename__, str(getattr(row, row.audit_label)), changes))
    if entries:
        connection().execute(insert(AuditEntry), entries)


def _changes(row: Model, action: str, names: Names) -> dict[str, Any]:
    state = inspect(row)
    changes = {}
    for name, column in state.mapper.columns.items():
        if column.primary_key or column.info == UNAUDITED:
            continue
        history = state.attrs[name].history
        old = next(iter(history.deleted or history.unchanged), None) if action != "created" else None
        new = state.dict.get(name, old) if action != "deleted" else None
        if old != new:
            changes[name] = [_shown(column, old, names), _shown(column, new, names)]
    # Name the store of a setting or a variant even if the store did not change.
    if changes and "store_id" not in changes and (store_id := state.dict.get("store_id")):
        changes["store_id"] = [_shown(state.mapper.columns["store_id"], store_id, names)] * 2
    return changes


def _shown(column: Column[Any], value: object, names: Names) -> object:
    """Hides a secret, and replaces a foreign key with its row's name, since the entry outlives the row."""
    if SECRET.items() <= column.info.items():
        return value and HIDDEN
    for key in column.foreign_keys if value else ():
        if mapper := _audited_mapper(key.column.table):
            label = mapper.columns.get(mapper.class_.audit_label, key.column)
            name = names.get((mapper.class_, value)) or connection().scalar(select(label).where(key.column == value))
            return name or value
    return value


@cache
def _audited_mapper(table: Table) -> Mapper[Any] | None:
    audited = (mapper for mapper in Model.registry.mappers if issubclass(mapper.class_, Audited))
    return next((mapper for mapper in audited if mapper.local_table is table), None)
