"""Looks up stores and sources in this process's cache. The rows are detached and shared: only read them."""

import hmac
from collections.abc import Iterable, Mapping
from functools import lru_cache

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.addresses import address_key, spellings
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.cache import cached
from pm.extensions.database import db
from pm.extensions.encryption import fingerprint
from pm.stores.models import DeletedSource, Installation, Source, SourceKind, Store
from pm.stores.settings import settings


@cached("stores")
def stores_by_id(session: Session) -> Mapping[int, Store]:
    return {store.id: store for store in session.scalars(select(Store).order_by(Store.id))}


@cached("stores")
def sources_by_code(session: Session) -> Mapping[str, Source]:
    return {source.code: source for source in session.scalars(select(Source).order_by(Source.id))}


@cached("stores")
def deleted_source_codes(session: Session) -> Mapping[int, str]:
    return dict(session.execute(select(DeletedSource.id, DeletedSource.code)).all())


def find_store(code: str) -> Store | None:
    return next((store for store in stores_by_id().values() if store.code == code), None)


def store_named(code: str) -> Store:
    if store := find_store(code):
        return store
    codes = ", ".join(store.code for store in stores_by_id().values())
    raise UserError(_("There is no store %(code)s. Use one of: %(codes)s.", code=code, codes=codes))


def source_named(code: str) -> Source:
    if source := sources_by_code().get(code):
        return source
    codes = ", ".join(sources_by_code()) or "–"
    raise UserError(_("There is no source %(code)s. The sources are: %(codes)s.", code=code, codes=codes))


def source_with_secret(secret: str) -> Source | None:
    given = fingerprint(secret)
    for source in sources_by_code().values():
        previous = source.previous_secret_fingerprint if source.accepts_previous_secret else None
        if given in (source.secret_fingerprint, previous):
            return source
    return None


def store_names_for(source: Source) -> list[str]:
    """Returns the store names that an order from the API may use."""
    return [*(store.code for store in stores_by_id().values()), *source.store_map]


def store_id_for(source: Source, name: str | None) -> int:
    """The store that an order names: by the source's map or, through the API, by code. Else the source's own."""
    if source.kind == SourceKind.API and name and (store := find_store(name)):
        return store.id
    return source.store_map.get(name or "", source.store_id)


def buyer_key(address: str) -> str:
    """A salted hash of the address's key. It recognises a buyer in records that outlive their address."""
    return _hash(_buyer_salt(), address_key(address))


def buyer_keys(address: str) -> set[str]:
    """Every hash to look the buyer up by. Version 1.0.0 hashed each spelling apart, and a hash cannot be respelled."""
    return set(buyers_by_hash([address]))


def buyers_by_hash(addresses: Iterable[str]) -> dict[str, str]:
    """For many buyers at once: each of their `buyer_keys`, with the `buyer_key` that it stands for."""
    salt = _buyer_salt()
    return {
        _hash(salt, each): _hash(salt, address_key(address)) for address in addresses for each in spellings(address)
    }


@lru_cache(maxsize=1024)  # a send looks each buyer up several times
def _hash(salt: bytes, text: str) -> str:
    return hmac.digest(salt, text.encode(), "sha256")[:16].hex()


def buyer_reference(key: str) -> str:
    """Stands for a buyer in the audit trail."""
    return key[:10]


def public_address() -> str | None:
    return environment().base_url or settings().base_url


def base_url() -> str:
    """For links in mail: the public address, else the one that the web process listens on."""
    listening = select(Installation.base_url)
    return public_address() or db.session.scalar(listening) or "http://127.0.0.1:8000"


@cached("stores")
def _buyer_salt(session: Session) -> bytes:
    return session.scalars(select(Installation.buyer_salt)).one().encode()
