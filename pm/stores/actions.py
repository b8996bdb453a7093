"""Actions on stores, sources and settings. Each commits."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import update

from pm.extensions.database import db
from pm.extensions.encryption import encrypt
from pm.stores import sources
from pm.stores.models import Installation, Source, Store
from pm.stores.schema import Codes
from pm.stores.settings import check_setting, write_setting
from pm.stores.source_definition import SourceDefinition, describe_source, save_source


def save_settings(texts: Mapping[str, str], store: Store | None, clamp: bool = False) -> None:
    for key, text in texts.items():
        check_setting(key, text, store, clamp)
        write_setting(key, text, store)
    db.session.commit()


def submit_source(source: Source, values: Mapping[str, Any]) -> str | None:
    """Saves a source's form. What the form does not have stays. Returns the secret of a new source."""
    codes = Codes()
    stored = {name: value for name, value in describe_source(source, codes).items() if value} if source.id else {}
    secret = save_source(source, SourceDefinition.parse(stored | dict(values)), codes)
    db.session.commit()
    return secret


def rotate_secret(source: Source) -> str:
    sources.set_secret(source, secret := sources.new_secret(), sources.ROTATION_GRACE)
    db.session.commit()
    return secret


def retire_previous_secret(source: Source) -> None:
    """Its fingerprint stays, so that a shop which still uses it can be told from a stranger."""
    source.encrypted_previous_secret = source.previous_secret_until = None
    db.session.commit()


def renew_embed_secret(source: Source) -> str:
    source.encrypted_embed_secret = encrypt(secret := sources.new_secret())
    db.session.commit()
    return secret


def note_listening_address(url: str) -> None:
    """Links use it while no public address is set."""
    db.session.execute(update(Installation).values(base_url=url))
    db.session.commit()
