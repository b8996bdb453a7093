"""Tokens for the management API. Each has a role, as a user does. Only its hash is stored."""

import secrets
from datetime import datetime, timedelta

from flask_babel import gettext as _
from sqlalchemy import ForeignKey, select, update
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.accounts.models import Role
from pm.errors import UserError
from pm.extensions.audited import SECRET, UNAUDITED, Audited
from pm.extensions.database import IDS_NEVER_REUSED, Model, connection, db, lock
from pm.extensions.encryption import fingerprint
from pm.text import one_line, storable

MAX_NAME = 64
USE_NOTED_EVERY = timedelta(hours=1)  # so that reading does not wait for SQLite's write lock each time


class Token(Audited, Model):
    __tablename__ = "tokens"
    __table_args__ = IDS_NEVER_REUSED
    audit_label = "name"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    secret_hash: Mapped[str] = mapped_column(unique=True, info=SECRET)
    role_id: Mapped[int] = mapped_column(ForeignKey("roles.id"))
    created_at: Mapped[datetime] = mapped_column(default=clock.now, info=UNAUDITED)
    used_at: Mapped[datetime | None] = mapped_column(info=UNAUDITED)

    role: Mapped[Role] = relationship(lazy="joined")


def tokens() -> list[Token]:
    return list(db.session.scalars(select(Token).order_by(Token.name)))


def find_token(name: str) -> Token | None:
    wanted = one_line(storable(name)).casefold()
    return next((token for token in tokens() if token.name.casefold() == wanted), None)


def add_token(name: str, role: Role) -> str:
    """Returns the secret, which cannot be read again."""
    if not 0 < len(name := one_line(storable(name))) <= MAX_NAME:
        raise UserError(_("Enter a name of up to %(most)s characters.", most=MAX_NAME), "name")
    lock([Token.__tablename__])
    if find_token(name):
        raise UserError(_("Another token has this name. Choose a different one."), "name")
    secret = f"pm_{secrets.token_urlsafe(32)}"
    db.session.add(Token(name=name, secret_hash=fingerprint(secret), role=role))
    db.session.commit()
    return secret


def revoke_token(token: Token) -> None:
    db.session.delete(token)
    db.session.commit()


def use_token(secret: str) -> Token | None:
    """Finds the token, and notes that it is in use."""
    query = select(Token).filter_by(secret_hash=fingerprint(secret))
    token = db.session.scalar(query)
    if token and (not token.used_at or token.used_at < clock.now() - USE_NOTED_EVERY):
        connection().execute(update(Token).filter_by(id=token.id).values(used_at=clock.now()))
        db.session.commit()
        return db.session.scalar(query)
    return token
