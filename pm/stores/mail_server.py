"""Which mail server is in force: SMTP_URL, else the one saved in the admin."""

from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import unquote, urlsplit

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.environment import environment
from pm.errors import UserError
from pm.extensions.cache import cached
from pm.extensions.database import db
from pm.extensions.encryption import decrypt, encrypt
from pm.stores.models import SavedMailServer


class Security(StrEnum):
    PLAIN = "plain"
    STARTTLS = "starttls"
    TLS = "tls"


_SCHEMES = {"smtp": (Security.PLAIN, 25), "smtp+starttls": (Security.STARTTLS, 587), "smtps": (Security.TLS, 465)}


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    security: Security
    username: str | None = None
    password: str | None = field(default=None, repr=False)


def mail_server() -> MailServer | None:
    if url := environment().smtp_url:
        parts = urlsplit(url)
        security, port = _SCHEMES[parts.scheme]
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return MailServer(parts.hostname or "localhost", parts.port or port, security, username, password)
    if saved := _saved():
        password = saved.encrypted_password and decrypt(saved.encrypted_password)
        return MailServer(saved.host, saved.port, Security(saved.security), saved.username, password)
    return None


def save_mail_server(server: MailServer) -> None:
    """Without a password, the stored one is kept, but only for the same host, port and user."""
    if environment().smtp_url:
        raise UserError(_("The mail server is set by SMTP_URL, and cannot be changed here."))
    saved = db.session.scalar(select(SavedMailServer)) or SavedMailServer()
    if server.password:
        saved.encrypted_password = encrypt(server.password)
    elif (saved.host, saved.port, saved.username) != (server.host, server.port, server.username):
        saved.encrypted_password = None
    saved.host, saved.port, saved.security, saved.username = server.host, server.port, server.security, server.username
    db.session.add(saved)
    db.session.flush()


@cached("stores")
def _saved(session: Session) -> SavedMailServer | None:
    return session.scalar(select(SavedMailServer))
