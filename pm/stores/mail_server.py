"""Which mail server a store uses: its own, else the shared one, which is SMTP_URL or else the one that was saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.environment import environment
from pm.errors import UserError
from pm.extensions.cache import cached
from pm.extensions.database import db
from pm.extensions.encryption import decrypt, encrypt, readable
from pm.stores.lookup import stores_by_id
from pm.stores.models import SavedLogin, SavedMailServer
from pm.stores.oauth.apps import OAuthApp
from pm.stores.schema import write_row

SHARED = 1  # the id of the shared server
_LOGIN = ("host", "port", "security", "username")


class Security(StrEnum):
    PLAIN = "plain"
    STARTTLS = "starttls"
    TLS = "tls"


USUAL_PORTS = {Security.PLAIN: 25, Security.STARTTLS: 587, Security.TLS: 465}
_SCHEMES = {"smtp": Security.PLAIN, "smtp+starttls": Security.STARTTLS, "smtps": Security.TLS}


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    security: Security
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    oauth: OAuthApp | None = None
    store_id: int | None = None  # whose own it is

    @property
    def id(self) -> int:
        return _id_of_own(self.store_id)


class Secrets(NamedTuple):
    password: str | None = None
    oauth: OAuthApp | None = None


def server_id(store_id: int | None) -> int:
    """The id of the server that the store uses. The demo keeps all mail in its own inbox."""
    return _id_of_own(store_id) if store_id in _saved() and not environment().demo_token else SHARED


def servers_in_use() -> dict[int, list[int]]:
    """Returns the ids of each server's stores."""
    stores: dict[int, list[int]] = {}
    for store_id in stores_by_id():
        stores.setdefault(server_id(store_id), []).append(store_id)
    return stores


def stores_of_other_servers(id: int) -> list[int]:
    return [store_id for store_id in stores_by_id() if server_id(store_id) != id]


def mail_server(store_id: int | None = None) -> MailServer | None:
    owner = None if server_id(store_id) == SHARED else store_id
    if owner is None and (url := environment().smtp_url):
        parts = urlsplit(url)
        security = _SCHEMES[parts.scheme]
        port = parts.port or USUAL_PORTS[security]
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return MailServer(parts.hostname or "localhost", port, security, username, password)
    if saved := saved_server(owner):
        password = saved.encrypted_password and decrypt(saved.encrypted_password)
        oauth = OAuthApp.decrypted(saved.encrypted_oauth) if saved.encrypted_oauth else None
        return MailServer(saved.host, saved.port, Security(saved.security), saved.username, password, oauth, owner)
    return None


def server_host(store_id: int) -> str:
    """Needs no secret, so it also works when their key is lost. Empty without a server."""
    owner = None if server_id(store_id) == SHARED else store_id
    if owner is None and (url := environment().smtp_url):
        return urlsplit(url).hostname or ""
    return saved.host if (saved := saved_server(owner)) else ""


def saved_server(store_id: int | None) -> SavedMailServer | None:
    """The store's own, or without a store the shared one. Only read it."""
    return _saved().get(store_id)


def secrets_of(saved: SavedLogin | None) -> Secrets:
    """Leaves out those whose key is lost."""
    if not saved:
        return Secrets()
    oauth = readable(saved.encrypted_oauth)
    return Secrets(readable(saved.encrypted_password), OAuthApp.model_validate_json(oauth) if oauth else None)


def stored_secrets(saved: SavedLogin | None, server: MailServer) -> Secrets:
    """A secret follows no change of host, port, encryption or user, or it could be led to a stranger."""
    return secrets_of(saved if _is_same_login(saved, server) else None)


def login_columns(saved: SavedLogin | None, server: MailServer) -> dict[str, Any]:
    """Secrets that are left out are kept, as far as `stored_secrets` allows, even while their key is lost."""
    same = saved if _is_same_login(saved, server) else None
    stored, columns = secrets_of(same), {name: getattr(server, name) for name in _LOGIN}
    # Encrypting the same secret again would show as a change in the audit trail.
    if server.password and server.password != stored.password:
        columns["encrypted_password"] = encrypt(server.password)
    elif server.oauth or not same:
        columns["encrypted_password"] = None
    if not server.oauth:
        columns["encrypted_oauth"] = None
    elif (oauth := server.oauth.with_secrets_of(stored.oauth)) != stored.oauth:
        is_unreadable = same and same.encrypted_oauth and not stored.oauth
        if not (is_unreadable and oauth.missing()):
            columns["encrypted_oauth"] = oauth.encrypted()
    return columns


def missing_secrets(saved: SavedLogin) -> list[str]:
    password, oauth = secrets_of(saved)
    return oauth.missing() if oauth else ["password"] if saved.username and not password else []


def save_mail_server(server: MailServer) -> SavedMailServer:
    if server.store_id is None and environment().smtp_url:
        raise UserError(_("The mail server is set by SMTP_URL, and cannot be changed here."))
    row = db.session.get(SavedMailServer, server.id) or SavedMailServer(id=server.id, store_id=server.store_id)
    write_row(row, login_columns(row, server))
    db.session.flush()
    return row


def remove_own_server(store_id: int) -> None:
    if row := db.session.get(SavedMailServer, _id_of_own(store_id)):
        db.session.delete(row)
        db.session.flush()


def _id_of_own(store_id: int | None) -> int:
    """Like the store's id, it is never reused."""
    return SHARED + (store_id or 0)


def _is_same_login(saved: SavedLogin | None, server: MailServer) -> bool:
    return saved is not None and all(getattr(saved, name) == getattr(server, name) for name in _LOGIN)


@cached("stores")
def _saved(session: Session) -> Mapping[int | None, SavedMailServer]:
    return {row.store_id: row for row in session.scalars(select(SavedMailServer))}
