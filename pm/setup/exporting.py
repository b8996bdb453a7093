"""Writes the set-up as a file that gives the same set-up elsewhere. Secrets are left out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w
from sqlalchemy import select

from pm.content.definition import describe_content
from pm.content.models import Block, Template
from pm.documents.definition import describe_document
from pm.documents.models import Document, PdfFile
from pm.documents.pieces import Pieces
from pm.extensions.database import db
from pm.feedback.mailboxes.definition import MailboxDefinition
from pm.feedback.models import Mailbox
from pm.pictures.models import Picture
from pm.rules.definition import describe_rule
from pm.rules.models import Rule
from pm.stores.definition import describe_settings, describe_store
from pm.stores.models import Source, Store
from pm.stores.schema import Codes
from pm.stores.source_definition import describe_source
from pm.webhooks.definition import WebhookDefinition
from pm.webhooks.models import Webhook


def describers(
    name_pdf: Callable[[PdfFile], str], name_picture: Callable[[Picture], str]
) -> dict[Any, Callable[[Any], dict[str, Any]]]:
    """For each section's model, the function that turns a row into its entry."""
    codes = Codes()
    return {
        Picture: lambda picture: {"code": picture.code, "path": name_picture(picture)},
        Store: describe_store,
        Source: partial(describe_source, codes=codes),
        Mailbox: MailboxDefinition.describe,
        Template: partial(describe_content, codes=codes),
        Block: partial(describe_content, codes=codes),
        Document: partial(describe_document, name_file=name_pdf),
        Rule: partial(describe_rule, codes=codes, name_file=name_pdf),
        Webhook: WebhookDefinition.values_of,
    }


def export_setup(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    sections = describers(partial(_write_pdf, folder), partial(_write_picture, folder))
    tables = [_table("settings", describe_settings())]
    for model, describe in sections.items():
        rows = db.session.scalars(select(model).order_by(model.id)).all()
        tables += [_entry(model.__tablename__, describe(row)) for row in rows]
    path = folder / "setup.toml"
    path.write_bytes("\n".join(tables).encode())
    return path


def _entry(section: str, values: dict[str, Any]) -> str:
    # Left to itself, tomli-w writes short entries as one inline array, to which nobody can add a [[section]].
    return _table(section, values).replace(f"[{section}]", f"[[{section}]]", 1)


def _table(name: str, values: dict[str, Any]) -> str:
    return tomli_w.dumps({name: _without_nulls(values)}, multiline_strings=True)


def _write_picture(folder: Path, picture: Picture) -> str:
    (folder / "pictures").mkdir(exist_ok=True)
    (folder / "pictures" / picture.file_name).write_bytes(picture.content)
    return f"pictures/{picture.file_name}"


def _write_pdf(folder: Path, file: PdfFile) -> str:
    # In a folder of its own, since different files may have one name.
    relative = f"pdfs/{file.sha256[:12]}/{file.file_name}"
    (folder / relative).parent.mkdir(parents=True, exist_ok=True)
    with (folder / relative).open("wb") as written:
        written.writelines(Pieces(file.sha256, file.size))
    return relative


def _without_nulls(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
