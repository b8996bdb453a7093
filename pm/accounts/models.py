from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.extensions.audited import SECRET, UNAUDITED, Audited
from pm.extensions.database import IDS_NEVER_REUSED, BigId, KeyText, Model
from pm.extensions.marks import ENCRYPTED, personal


class Permission(StrEnum):
    MANAGE = "manage"
    MANAGE_DELETE = "manage_delete"
    LOG = "log"
    CONFIG = "config"
    TEMPLATES = "templates"
    OPS = "ops"
    USERS = "users"


class Role(Audited, Model):
    __tablename__ = "roles"
    audit_label = "name"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    permissions: Mapped[list[str]] = mapped_column(default=list)
    requires_two_factor: Mapped[bool] = mapped_column(default=False, server_default=false())

    def allows(self, permission: str) -> bool:
        if permission == Permission.MANAGE_DELETE and Permission.MANAGE not in self.permissions:
            return False
        return permission in self.permissions


class User(Audited, Model):
    __tablename__ = "users"
    __table_args__ = (UniqueConstraint("sso_issuer", "sso_subject"), IDS_NEVER_REUSED)
    audit_label = "email"

    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(unique=True)  # in lower case
    password_hash: Mapped[str] = mapped_column(info=SECRET)
    encrypted_totp_secret: Mapped[str | None] = mapped_column(info=ENCRYPTED)
    totp_step: Mapped[int | None] = mapped_column(BigInteger, info=UNAUDITED)  # of the last code that was used
    sso_issuer: Mapped[str | None]
    sso_subject: Mapped[str | None]
    role_id: Mapped[int] = mapped_column(ForeignKey("roles.id"))
    active: Mapped[bool] = mapped_column(default=True)
    locale: Mapped[str | None]
    timezone: Mapped[str] = mapped_column(default="UTC")
    created_at: Mapped[datetime] = mapped_column(default=clock.now, info=UNAUDITED)

    role: Mapped[Role] = relationship(lazy="joined")

    def can(self, *permissions: str) -> bool:
        return self.active and all(map(self.role.allows, permissions))

    @property
    def has_two_factor(self) -> bool:
        return self.encrypted_totp_secret is not None

    @property
    def lacks_two_factor(self) -> bool:
        return self.role.requires_two_factor and not self.has_two_factor


class UserSession(Model):
    __tablename__ = "user_sessions"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    token_hash: Mapped[str] = mapped_column(unique=True, info=SECRET)
    awaits_code: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=clock.now)
    ends_at: Mapped[datetime]
    client: Mapped[str]  # the IP address at sign-in
    user_agent: Mapped[str]

    user: Mapped[User] = relationship(lazy="joined")


class RecoveryCode(Model):
    __tablename__ = "recovery_codes"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), primary_key=True)
    code_hash: Mapped[str] = mapped_column(primary_key=True, info=SECRET)


class PasswordReset(Model):
    __tablename__ = "password_resets"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), primary_key=True)
    asked_at: Mapped[datetime]
    send_at: Mapped[datetime | None]  # None once a job has taken it
    token_hash: Mapped[str | None] = mapped_column(info=SECRET)
    ends_at: Mapped[datetime | None]


class SignInProvider(Audited, Model):
    """The OpenID Connect provider. There is at most one."""

    __tablename__ = "sign_in_providers"
    audit_label = "name"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    issuer: Mapped[str]
    client_id: Mapped[str]
    encrypted_secret: Mapped[str] = mapped_column(info=ENCRYPTED)


class SignInFailure(Model):
    """Counted in the database, so that the limit on tries holds across processes and hosts."""

    __tablename__ = "sign_in_failures"

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    at: Mapped[datetime] = mapped_column(default=clock.now)


class Submission(Model):
    """A form that has acted, or is acting now."""

    __tablename__ = "submissions"

    key: Mapped[str] = mapped_column(primary_key=True, info=SECRET)
    at: Mapped[datetime] = mapped_column(index=True)
    edits: Mapped[str | None] = mapped_column(info=SECRET)  # the address of what it is saving, until it has finished
    reply: Mapped[str | None] = mapped_column(info=SECRET)
    keeps_reply: Mapped[bool] = mapped_column(default=False)  # as long as the row: it holds no secret and no buyer


class KeptForm(Model):
    """What a user typed and uploaded, and could not save yet."""

    __tablename__ = "kept_forms"

    key: Mapped[str] = mapped_column(primary_key=True, info=SECRET)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    at: Mapped[datetime]
    work: Mapped[str] = mapped_column(info=SECRET)


class AuditEntry(Model):
    __tablename__ = "audit_entries"

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    at: Mapped[datetime] = mapped_column(default=clock.now, index=True)
    actor: Mapped[str] = mapped_column(KeyText, index=True)
    action: Mapped[str]
    kind: Mapped[str]  # of the subject: a table's name
    subject: Mapped[str] = mapped_column(info=personal(exported=False))
    details: Mapped[dict[str, Any]] = mapped_column(info=personal(exported=False))  # for a change, [old, new] by field
