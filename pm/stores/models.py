import json
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.extensions.audited import UNAUDITED, Audited
from pm.extensions.cache import Cached
from pm.extensions.database import IDS_NEVER_REUSED, Model, partial_index
from pm.extensions.encryption import decrypt, readable
from pm.extensions.marks import ENCRYPTED

NO_STORE = 0  # stands in for a rule's last store once that is deleted, since an empty list means every store
DEFAULT_STORE = "default"


class Font(StrEnum):
    SYSTEM = "system"
    HELVETICA = "helvetica"
    VERDANA = "verdana"
    TREBUCHET = "trebuchet"
    GEORGIA = "georgia"
    PALATINO = "palatino"


class Store(Audited, Cached, Model):
    __tablename__ = "stores"
    __table_args__ = IDS_NEVER_REUSED
    cache_name = "stores"

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    locale: Mapped[str] = mapped_column(default="en_US")
    currency: Mapped[str] = mapped_column(default="USD")
    timezone: Mapped[str] = mapped_column(default="UTC")
    url: Mapped[str | None]
    logo: Mapped[str | None]  # a picture's code; it comes before `logo_url`
    logo_url: Mapped[str | None]
    colour: Mapped[str | None]
    background: Mapped[str | None]
    header_colour: Mapped[str | None]
    header_align: Mapped[str | None]
    font: Mapped[str | None]
    footer: Mapped[str | None]
    footers: Mapped[dict[str, str] | None] = mapped_column(JSON(none_as_null=True))  # by locale


class Setting(Audited, Cached, Model):
    __tablename__ = "settings"
    __table_args__ = (
        UniqueConstraint("store_id", "key"),
        partial_index("uq_settings_global", "key", where="store_id IS NULL", unique=True),
    )
    cache_name = "stores"
    audit_label = "key"

    id: Mapped[int] = mapped_column(primary_key=True)
    store_id: Mapped[int | None] = mapped_column(ForeignKey("stores.id", ondelete="CASCADE"))
    key: Mapped[str]
    value: Mapped[str]


class SourceKind(StrEnum):
    API = "api"
    MAGENTO = "magento"
    SHOPIFY = "shopify"
    WOOCOMMERCE = "woocommerce"


class Source(Audited, Cached, Model):
    __tablename__ = "sources"
    __table_args__ = IDS_NEVER_REUSED
    cache_name = "stores"

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    kind: Mapped[str]
    store_id: Mapped[int] = mapped_column(ForeignKey("stores.id"))
    store_map: Mapped[dict[str, int]] = mapped_column(default=dict)  # the shop's store id to ours
    admin_url: Mapped[str | None]  # the shop's own admin, for links to its orders
    api_url: Mapped[str | None]  # the shop's address, for polling
    options: Mapped[dict[str, Any]] = mapped_column(default=dict)  # what only one platform has
    # Shops give times in whole seconds, and an order of this very second is not history.
    connected_at: Mapped[datetime] = mapped_column(default=lambda: clock.now().replace(microsecond=0), info=UNAUDITED)

    encrypted_secret: Mapped[str] = mapped_column(info=ENCRYPTED)
    secret_fingerprint: Mapped[str] = mapped_column(unique=True, info=UNAUDITED)
    encrypted_previous_secret: Mapped[str | None] = mapped_column(info=ENCRYPTED)
    previous_secret_fingerprint: Mapped[str | None] = mapped_column(info=UNAUDITED)
    previous_secret_until: Mapped[datetime | None]
    encrypted_embed_secret: Mapped[str | None] = mapped_column(info=ENCRYPTED)
    encrypted_package_secret: Mapped[str | None] = mapped_column(info=ENCRYPTED)  # in the connection code
    package_fingerprint: Mapped[str | None] = mapped_column(info=UNAUDITED)
    encrypted_credentials: Mapped[str | None] = mapped_column(info=ENCRYPTED)

    store: Mapped[Store] = relationship(lazy="joined")

    @property
    def accepts_previous_secret(self) -> bool:
        return self.previous_secret_until is not None and clock.now() < self.previous_secret_until

    def signing_secrets(self) -> list[str]:
        previous = readable(self.encrypted_previous_secret) if self.accepts_previous_secret else None
        return [secret for secret in (decrypt(self.encrypted_secret), previous) if secret]

    def credentials(self) -> dict[str, str]:
        return dict(json.loads(decrypt(self.encrypted_credentials))) if self.encrypted_credentials else {}


class DeletedSource(Cached, Model):
    """Lets a source that is made again under its code find the orders that it had."""

    __tablename__ = "deleted_sources"
    cache_name = "stores"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    code: Mapped[str]


class SavedLogin(Audited, Model):
    """The columns that a mail server and a mailbox share."""

    __abstract__ = True

    host: Mapped[str]
    port: Mapped[int]
    security: Mapped[str]
    username: Mapped[str | None]
    encrypted_password: Mapped[str | None] = mapped_column(info=ENCRYPTED)
    encrypted_oauth: Mapped[str | None] = mapped_column(info=ENCRYPTED)


class SavedMailServer(Cached, SavedLogin):
    """A store's own mail server or, without a store, the shared one."""

    __tablename__ = "mail_server"
    cache_name = "stores"
    audit_label = "host"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, default=1)  # see `mail_server.server_id`
    store_id: Mapped[int | None] = mapped_column(ForeignKey("stores.id", ondelete="CASCADE"))


class OAuthToken(Model):
    __tablename__ = "oauth_tokens"

    # A fingerprint of the credentials, so that new ones get a new token.
    granted_for: Mapped[str] = mapped_column(primary_key=True)
    encrypted_token: Mapped[str] = mapped_column(info=ENCRYPTED)
    renew_at: Mapped[datetime]


class Installation(Model):
    """One row, made with the database."""

    __tablename__ = "installation"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    buyer_salt: Mapped[str]  # not derived from SECRET_KEY, since buyers' keys must survive a change of it
    base_url: Mapped[str | None]  # where the web process last listened, for links in mail without PM_BASE_URL
