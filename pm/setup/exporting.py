"""Writes the set-up as a file that gives the same set-up elsewhere. Secrets stay behind."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w
from sqlalchemy import select

from pm.content.models import Block, Template
from pm.documents.models import Document, PdfFile
from pm.documents.pdfs import pdf_content
from pm.extensions.database import db
from pm.rules.models import ONCE, Rule
from pm.stores.models import Source, Store
from pm.stores.settings import DEFINITIONS, written_settings


def export_setup(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    run = _Export(folder)
    sections: dict[Any, Callable[[Any], dict[str, Any]]] = {
        Store: run.store,
        Source: run.source,
        Template: run.content,
        Block: run.content,
        Document: run.document,
        Rule: run.rule,
    }
    entries = [_entry(row.__tablename__, describe(row)) for model, describe in sections.items() for row in _all(model)]
    path = folder / "setup.toml"
    path.write_bytes("\n".join([_table("settings", _settings(None)), *entries]).encode())
    return path


def _entry(section: str, values: dict[str, Any]) -> str:
    # Left to itself, tomli-w writes short entries as one inline array, to which nobody can add a [[section]].
    return _table(section, values).replace(f"[{section}]", f"[[{section}]]", 1)


def _table(name: str, values: dict[str, Any]) -> str:
    return tomli_w.dumps({name: _present(values)}, multiline_strings=True)


class _Export:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stores, self.templates, self.blocks = (
            {row.id: row.code for row in _all(model)} for model in (Store, Template, Block)
        )

    def store(self, store: Store) -> dict[str, Any]:
        columns = "code name locale currency timezone url logo_url colour footer"
        return _values(store, columns) | {"settings": _settings(store) or None}

    def source(self, source: Source) -> dict[str, Any]:
        return _values(source, "code name kind admin_url api_url") | {
            "store": self.stores[source.store_id],
            "store_map": {name: self.stores[store_id] for name, store_id in source.store_map.items()} or None,
            "options": source.options or None,
        }

    def content(self, content: Template | Block) -> dict[str, Any]:
        variants = [
            {**variant, "store_id": None, "store": self.stores.get(variant.get("store_id"))}
            for variant in content.variants
        ]
        return _values(content, "code name subject body") | {"variants": variants or None}

    def document(self, document: Document) -> dict[str, Any]:
        files = sorted(document.current_files().items())
        entries = [{"locale": locale or None, "path": self._write(file)} for locale, file in files]
        return _values(document, "code title kind skus") | {"files": entries}

    def rule(self, rule: Rule) -> dict[str, Any]:
        return _values(rule, "code name active skus match_children customer_groups") | {
            "stores": [self.stores[store_id] for store_id in rule.store_ids],
            "success_block": self.blocks.get(rule.block_id, "") if rule.shows_block else None,
            "email": self._email_action(rule) if rule.sends_email else None,
        }

    def _email_action(self, rule: Rule) -> dict[str, Any]:
        return _values(rule, "trigger delay_minutes copy_to copy_method optional hours") | {
            "template": self.templates.get(rule.template_id, ""),
            "attachments": list(map(self._write, rule.attachments)),
            "documents": rule.document_kinds,
            "repeat": "once" if rule.repeat_days == ONCE else rule.repeat_days,
        }

    def _write(self, file: PdfFile) -> str:
        # In a folder of its own, since different files may have one name.
        relative = f"pdfs/{file.sha256[:12]}/{file.file_name}"
        (self.folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / relative).write_bytes(pdf_content(file.sha256) or b"")
        return relative


def _all(model: Any) -> list[Any]:
    return list(db.session.scalars(select(model).order_by(model.id)))


def _values(row: object, names: str) -> dict[str, Any]:
    return {name: getattr(row, name, None) for name in names.split()}


def _settings(store: Store | None) -> dict[str, Any]:
    return {key: DEFINITIONS[key].read(text) for key, text in written_settings(store).items()}


def _present(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _present(item) for key, item in value.items() if item is not None}
    return list(map(_present, value)) if isinstance(value, list) else value
