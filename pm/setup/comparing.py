"""What an import would change, under the names that the set-up file has."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import select

from pm.extensions.database import Model, db
from pm.extensions.encryption import readable
from pm.extensions.marks import marked
from pm.setup.exporting import describers
from pm.stores.definition import describe_settings
from pm.stores.models import SavedMailServer, Store

Snapshot = dict[str, dict[str, Any]]  # each entry's values, by their dotted keys


@dataclass(frozen=True, repr=False)
class Secret:
    """Can be compared, but not printed."""

    value: str


class Change(NamedTuple):
    entry: str
    is_new: bool
    fields: dict[str, tuple[Any, Any]]  # the old and the new value; None where there is none


def snapshot() -> Snapshot:
    db.session.flush()
    db.session.expire_all()
    entries = {"settings": describe_settings()}
    sections = describers(
        name_pdf=lambda file: f"{file.file_name} (SHA-256 {file.sha256[:12]})",
        name_picture=lambda picture: f"SHA-256 {picture.sha256[:12]}",
    )
    servers = {row.store_id: row for row in db.session.scalars(select(SavedMailServer))}
    for model, describe in sections.items():
        for row in db.session.scalars(select(model).order_by(model.id)).all():
            values = dict(_flat(describe(row))) | _secrets(row)
            if isinstance(row, Store) and row.id in servers:
                values |= _secrets(servers[row.id], "mail_server.")
            entries[f'{model.__tablename__} "{values.pop("code")}"'] = values
    return entries


def changes_between(before: Snapshot, after: Snapshot) -> Iterator[Change]:
    for entry, new in after.items():
        old = before.get(entry, {})
        if fields := {key: (old.get(key), new.get(key)) for key in new | old if old.get(key) != new.get(key)}:
            yield Change(entry, entry not in before, fields)


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            value = {str(position): each for position, each in enumerate(value, 1)}
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif value not in (None, "", []):
            yield prefix + key, value


def _secrets(row: Model, prefix: str = "") -> dict[str, Secret]:
    stored = {name.removeprefix("encrypted_"): getattr(row, name) for name in marked(type(row), "encrypted")}
    return {prefix + name: Secret(readable(value) or value) for name, value in stored.items() if value}
