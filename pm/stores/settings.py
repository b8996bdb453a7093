"""Every setting. `settings()` returns values in their range, whatever the table holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import select
from sqlalchemy.orm import Session

from pm.addresses import is_valid
from pm.errors import UserError
from pm.extensions.cache import cached
from pm.extensions.database import db
from pm.stores.models import Setting, Store
from pm.text import one_line, storable

Value = bool | int | str | None
_SWITCH = dict.fromkeys(("on", "true", "yes", "1"), True) | dict.fromkeys(("off", "false", "no", "0"), False)
_SITE = re.compile(r"https?://([A-Za-z0-9.-]{1,253}|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?/?")


@dataclass(frozen=True)
class SettingDefinition:
    default: Value
    limits: tuple[int, int] | None = None
    is_address: bool = False
    is_site: bool = False
    by_store: bool = True

    def parse(self, text: str) -> Value:
        """Returns the value as written, even if it is out of range, or None if it is invalid."""
        text = one_line(text)
        if isinstance(self.default, bool):
            return _SWITCH.get(text.lower())
        if self.limits:
            return int(text) if re.fullmatch(r"[+-]?[0-9]{1,100}", text) else None
        if self.is_site:
            return text.rstrip("/") if _SITE.fullmatch(text) else None
        return text if text and (not self.is_address or is_valid(text)) else None

    def read(self, text: str) -> Value:
        value = self.parse(text)
        if self.limits and isinstance(value, int):
            return min(max(value, self.limits[0]), self.limits[1])
        return self.default if value is None else value


def _setting(default: Value, limits: tuple[int, int] | None = None, **traits: bool) -> Any:
    return field(default=default, metadata={"definition": SettingDefinition(default, limits, **traits)})


@dataclass(frozen=True)
class Settings:
    enabled: bool = _setting(True)
    sender_email: str | None = _setting(None, is_address=True)
    sender_name: str | None = _setting(None)
    reply_to: str | None = _setting(None, is_address=True)
    optional_needs_consent: bool = _setting(False)
    max_attempts: int = _setting(3, (2, 20))
    retry_delay: int = _setting(300, (1, 86_400))
    test_mode: bool = _setting(False)
    test_mode_recipient: str | None = _setting(None, is_address=True)
    log_retention_days: int = _setting(90, (0, 3_650))
    order_retention_days: int = _setting(3_653, (0, 36_525))  # as long as proof, since a recall needs the orders
    proof_retention_days: int = _setting(3_653, (0, 36_525))  # ten years, leap days included
    batch_size: int = _setting(100, (1, 100_000), by_store=False)
    smtp_connections: int = _setting(2, (1, 64), by_store=False)
    hold_during_outage: bool = _setting(True, by_store=False)
    mailing_approval: bool = _setting(False, by_store=False)
    digest_recipient: str | None = _setting(None, is_address=True, by_store=False)
    base_url: str | None = _setting(None, is_site=True, by_store=False)
    marketplace_domains: str = _setting("marketplace.amazon.*, *.marketplace.amazon.*, members.ebay.*", by_store=False)


DEFINITIONS: dict[str, SettingDefinition] = {each.name: each.metadata["definition"] for each in fields(Settings)}


def settings(store_id: int | None = None) -> Settings:
    """The store's values, else the global ones, else the defaults."""
    by_store = _settings_by_store()
    return by_store.get(store_id, by_store[None])


def written_settings(store: Store | None = None) -> dict[str, str]:
    """Returns the stored texts of this store's own settings, or of the global ones."""
    rows = db.session.scalars(select(Setting).filter_by(store_id=store and store.id).order_by(Setting.key))
    return {row.key: row.value for row in rows if row.key in DEFINITIONS}


def definition_of(key: str, store: Store | None = None) -> SettingDefinition:
    if key not in DEFINITIONS:
        raise UserError(_("There is no setting %(key)s. Use one of: %(keys)s.", key=key, keys=", ".join(DEFINITIONS)))
    if store and not DEFINITIONS[key].by_store:
        raise UserError(_("%(key)s is a global setting. Set it without a store.", key=key))
    return DEFINITIONS[key]


def check_setting(key: str, text: str, store: Store | None = None, clamp: bool = False) -> None:
    """Refuses an invalid value. A number out of range passes only with `clamp`."""
    definition = definition_of(key, store)
    if len(text) > 255:
        raise UserError(_("Use at most %(max)d characters.", max=255), key)
    value = definition.parse(text)
    if not text.strip() or (value is not None and (clamp or value == definition.read(text))):
        return
    if definition.limits:
        least, most = definition.limits
        raise UserError(_("Enter a whole number from %(least)s to %(most)s.", least=least, most=most), key)
    if definition.is_address:
        raise UserError(_("Enter an email address, such as shop@example.com."), key)
    if definition.is_site:
        raise UserError(
            _("Enter an address such as https://pm.example.com. For one with a path, set PM_BASE_URL."), key
        )
    raise UserError(_("Enter on or off."), key)


def write_setting(key: str, text: str, store: Store | None = None) -> None:
    """An empty text removes the value, so that it is inherited again."""
    definition_of(key, store)
    scope = {"key": key, "store_id": store and store.id}
    row = db.session.scalar(select(Setting).filter_by(**scope))
    if text := one_line(storable(text)):
        row = row or Setting(**scope)
        row.value = text
        db.session.add(row)
    elif row:
        db.session.delete(row)
    db.session.flush()


def as_text(value: Value) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "" if value is None else str(value)


@cached("stores")
def _settings_by_store(session: Session) -> Mapping[int | None, Settings]:
    values: dict[int | None, dict[str, Any]] = {None: {}}
    for row in session.scalars(select(Setting)):
        definition = DEFINITIONS.get(row.key)
        if definition and (definition.by_store or row.store_id is None):
            values.setdefault(row.store_id, {})[row.key] = definition.read(row.value)
    # A store can switch Test Mode on for itself, but not off while it is on globally.
    forced: dict[str, Any] = {"test_mode": True} if values[None].get("test_mode") else {}
    return {store_id: Settings(**values[None] | own | forced) for store_id, own in values.items()}
