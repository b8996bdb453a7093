"""Writes the audit trail, in the transaction of whatever it records."""

from typing import Any

from flask import g
from pydantic_core import to_jsonable_python
from sqlalchemy import Column, event, insert, inspect, select
from sqlalchemy.orm import Session

from pm.accounts.models import AuditEntry
from pm.extensions.audited import SECRET, UNAUDITED, Audited
from pm.extensions.database import Model, connection, db
from pm.text import translatable

HIDDEN = "•••"


def act_as(actor: str) -> None:
    """Names who is behind the changes of this request or command."""
    g.actor = actor


def record(action: str, kind: str, subject: str = "", /, **details: object) -> None:
    """For what is not a change to an audited model. Details must hold no secret and no buyer's address."""
    entry = {"actor": g.get("actor", "system"), "action": action, "kind": kind, "subject": subject}
    connection().execute(insert(AuditEntry), entry | {"details": to_jsonable_python(details)})


@event.listens_for(db.session, "after_flush")
def _record_changes(session: Session, _context: object) -> None:
    for action, rows in (
        (translatable("created"), session.new),
        (translatable("changed"), session.dirty),
        (translatable("deleted"), session.deleted),
    ):
        for row in rows:
            if isinstance(row, Audited) and isinstance(row, Model) and (changes := _changes(row, action)):
                record(action, row.__tablename__, str(getattr(row, row.audit_label)), **changes)


def _changes(row: Model, action: str) -> dict[str, Any]:
    state = inspect(row)
    changes = {}
    for name, column in state.mapper.columns.items():
        if column.primary_key or column.info == UNAUDITED:
            continue
        history = state.attrs[name].history
        old = next(iter(history.deleted or history.unchanged), None) if action != "created" else None
        new = state.dict.get(name, old) if action != "deleted" else None
        if old != new:
            changes[name] = [_shown(column, old), _shown(column, new)]
    # Which store's setting or variant it is matters even where that did not change.
    if changes and "store_id" not in changes and (store_id := state.dict.get("store_id")):
        changes["store_id"] = [_shown(state.mapper.columns["store_id"], store_id)] * 2
    return changes


def _shown(column: Column[Any], value: object) -> object:
    """No secret; and for a reference, the name that its row bears now, since the entry outlives it."""
    if column.info == SECRET:
        return value and HIDDEN
    for key in column.foreign_keys if value else ():
        for mapper in Model.registry.mappers:
            if mapper.local_table is key.column.table and issubclass(mapper.class_, Audited):
                label = mapper.columns.get(mapper.class_.audit_label, key.column)
                return connection().scalar(select(label).where(key.column == value)) or value
    return value
