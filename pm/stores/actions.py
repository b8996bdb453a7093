"""Actions on stores, sources and settings. Each commits."""

from collections.abc import Mapping

from pm.extensions.database import db
from pm.extensions.encryption import encrypt
from pm.stores import sources
from pm.stores.models import Source, SourceKind, Store
from pm.stores.settings import check_setting, write_setting


def save_settings(texts: Mapping[str, str], store: Store | None, clamp: bool = False) -> None:
    for key, text in texts.items():
        check_setting(key, text, store, clamp)
        write_setting(key, text, store)
    db.session.commit()


def add_source(code: str, name: str, kind: str, store_id: int) -> tuple[Source, str]:
    """Returns the source and its secret."""
    source = Source(code=code, name=name, kind=kind, store_id=store_id)
    sources.set_secret(source, secret := sources.new_secret())
    db.session.add(source)
    db.session.commit()
    return source, secret


def change_source(
    source: Source,
    name: str,
    store_id: int,
    admin_url: str | None,
    store_map: dict[str, int],
    options: Mapping[str, list[str]],
) -> None:
    source.name, source.store_id, source.admin_url, source.store_map = name, store_id, admin_url, store_map
    if source.kind == SourceKind.WOOCOMMERCE:
        sources.set_options(source, options)
    db.session.commit()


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
