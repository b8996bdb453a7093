"""A mailing keeps the text that was confirmed, so that editing or deleting its template cannot change what it sends."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import select

from pm.content.models import Template
from pm.extensions.database import connection
from pm.outbox.models import Mailing


def text_of(template: Template) -> dict[str, Any]:
    return {name: getattr(template, name) for name in ("id", "version", "subject", "body", "variants")}


def frozen_templates(mailing_ids: Collection[int | None]) -> dict[int | None, Template]:
    """Unsaved templates, by mailing. A mailing from 1.0.0 has none, and follows its rule's template."""
    if not (ids := set(mailing_ids) - {None}):
        return {}
    texts = connection().execute(select(Mailing.id, Mailing.text).where(Mailing.id.in_(ids)))
    return {id: Template(**text) for id, text in texts if text}


def frozen_template(mailing_id: int | None) -> Template | None:
    return frozen_templates([mailing_id]).get(mailing_id)
