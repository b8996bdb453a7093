"""A source's definition, and the one function that saves it."""

import json
from typing import Annotated, Any

from pydantic import Field

from pm.errors import blaming
from pm.extensions.database import db
from pm.extensions.encryption import encrypt, readable
from pm.stores import sources
from pm.stores.models import DEFAULT_STORE, Source, SourceKind, Store
from pm.stores.schema import ANY_CASE, Codes, Definition, Name, Text, Url, write_row

Secret = Annotated[Text, Field(max_length=1024)]


class SourceDefinition(Definition):
    name: Name = ""
    kind: Annotated[SourceKind, ANY_CASE]
    store: Text = DEFAULT_STORE
    store_map: dict[Text, Text] = {}
    admin_url: Url | None = None
    api_url: Url | None = None
    options: dict[str, Any] = {}
    secret: Secret | None = None
    embed_secret: Annotated[Secret, Field(min_length=32)] | None = None
    package_secret: Annotated[Secret, Field(min_length=32, pattern=r"^[!-~]+$")] | None = None
    credentials: dict[str, Secret] | None = None


def save_source(source: Source, definition: SourceDefinition, codes: Codes) -> str | None:
    """Secrets that are left out stay. A new source without one is given a secret, which is returned."""
    sources.set_api_url(source, definition.api_url)
    store_id = codes.id_of(Store, definition.store, "store")
    store_map = {name: codes.id_of(Store, code, "store_map") for name, code in definition.store_map.items()}
    write_row(source, definition.columns(Source) | {"store_id": store_id, "store_map": store_map})
    with blaming("options"):
        sources.set_options(source, definition.options)
    credentials = json.loads(readable(source.encrypted_credentials) or "{}")
    if definition.credentials is not None and definition.credentials != credentials:
        with blaming("credentials"):
            sources.set_credentials(source, definition.credentials)
    if definition.embed_secret and definition.embed_secret != readable(source.encrypted_embed_secret):
        source.encrypted_embed_secret = encrypt(definition.embed_secret)
    if definition.package_secret and definition.package_secret != readable(source.encrypted_package_secret):
        sources.set_package_secret(source, definition.package_secret)
    new_secret = sources.new_secret() if definition.secret is None and not source.id else None
    if (secret := new_secret or definition.secret) is not None:
        sources.set_secret(source, secret.strip())
    db.session.flush()  # the next source must not take this one's secret
    return new_secret


def describe_source(source: Source, codes: Codes) -> dict[str, Any]:
    return SourceDefinition.values_of(source) | {
        "store": codes.code_of(Store, source.store_id),
        "store_map": {name: codes.code_of(Store, store_id) for name, store_id in source.store_map.items()} or None,
        "options": source.options or None,
    }
