"""Changes to a source's secrets, its access to the shop's API, and its options."""

import json
import re
import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from flask_babel import gettext as _
from sqlalchemy import literal, select

from pm import clock
from pm.errors import UserError
from pm.extensions.database import db
from pm.extensions.encryption import encrypt, fingerprint, readable
from pm.stores.models import Source, SourceKind

MIN_SECRET_LENGTH = 24
ROTATION_GRACE = timedelta(days=7)
# For each kind that can be polled, the sets of credentials that it takes.
CREDENTIALS: Mapping[str, list[tuple[str, ...]]] = {
    SourceKind.MAGENTO: [("consumer_key", "consumer_secret", "access_token", "access_token_secret"), ("access_token",)],
    SourceKind.SHOPIFY: [("client_id", "client_secret"), ("access_token",)],
    SourceKind.WOOCOMMERCE: [("consumer_key", "consumer_secret")],
}
KINDS_WITH_A_PACKAGE = (SourceKind.MAGENTO, SourceKind.WOOCOMMERCE)


def new_secret() -> str:
    # Letters and digits only: WooCommerce decodes HTML entities in a secret before it signs.
    return secrets.token_hex(24)


def set_secret(source: Source, secret: str, grace: timedelta | None = None) -> None:
    """With a grace period, the old secret works for that long too, so that no event is lost meanwhile."""
    if (given := fingerprint(secret)) == source.secret_fingerprint:
        if not readable(source.encrypted_secret):
            source.encrypted_secret = encrypt(secret)
        return
    if not secret or (source.kind == SourceKind.API and len(secret) < MIN_SECRET_LENGTH):
        raise UserError(_("Use a secret of at least %(count)s characters.", count=MIN_SECRET_LENGTH), "secret")
    _refuse_if_taken(source, given, "secret", Source.secret_fingerprint, Source.previous_secret_fingerprint)
    source.encrypted_previous_secret = source.encrypted_secret if grace else None
    source.previous_secret_fingerprint = source.secret_fingerprint if grace else None
    source.previous_secret_until = clock.now() + grace if grace else None
    source.encrypted_secret, source.secret_fingerprint = encrypt(secret), given


def set_package_secret(source: Source, secret: str | None) -> None:
    """The old one stops working at once. Nothing is lost, since the package keeps what it could not send."""
    if secret and source.kind not in KINDS_WITH_A_PACKAGE:
        raise UserError(_("Only Magento and WooCommerce have a package."), "package_secret")
    if given := secret and fingerprint(secret):
        _refuse_if_taken(source, given, "package_secret", Source.package_fingerprint)
    source.encrypted_package_secret, source.package_fingerprint = secret and encrypt(secret), given


def set_api_url(source: Source, url: str | None) -> None:
    """Credentials stay with the host that they were given for."""
    if urlsplit(url or "")[:2] != urlsplit(source.api_url or "")[:2]:
        source.encrypted_credentials = None
    source.api_url = url


def set_credentials(source: Source, credentials: Mapping[str, str]) -> None:
    if credentials:
        _check_credentials(source, credentials)
    source.encrypted_credentials = encrypt(json.dumps(dict(credentials))) if credentials else None


def is_polled(source: Source) -> bool:
    return source.kind in CREDENTIALS and bool(source.api_url and source.encrypted_credentials)


def has_uneven_reports(source: Source) -> bool:
    """Whether one way in which its orders arrive tells facts that another leaves out."""
    return bool(source.encrypted_package_secret) or (source.kind == SourceKind.SHOPIFY and is_polled(source))


def shipped_statuses(source: Source) -> list[str]:
    return list(source.options.get("shipped_statuses", ["completed"]))


def hidden_keys(source: Source) -> list[str]:
    """The keys of WooCommerce's metadata that are kept as attributes, though the shop hides them."""
    return list(source.options.get("hidden_keys", []))


def set_options(source: Source, options: Mapping[str, Any]) -> None:
    known = {"shipped_statuses": check_statuses, "hidden_keys": check_keys}
    if unknown := options.keys() - (known if source.kind == SourceKind.WOOCOMMERCE else ()):
        raise UserError(_("A source of this kind has no option %(name)s.", name=min(unknown)))
    source.options = {name: known[name](value) for name, value in options.items()}


def check_keys(keys: object) -> list[str]:
    if isinstance(keys, list) and all(isinstance(key, str) and re.fullmatch(r"[\w.:/ -]{1,255}", key) for key in keys):
        return list(dict.fromkeys(filter(None, (key.strip() for key in keys))))
    raise UserError(_("List whole keys, such as _serial_number."))


def check_statuses(statuses: object) -> list[str]:
    if isinstance(statuses, list):
        # WordPress stores a status with this prefix, and the API gives it without.
        names = list(dict.fromkeys(str(status).strip().lower().removeprefix("wc-") for status in statuses))
        if all(re.fullmatch(r"[\w-]{1,64}", name) for name in names):
            return names
    raise UserError(_("List statuses by their codes, such as completed or partly-shipped."))


def _refuse_if_taken(source: Source, given: str, field: str, *fingerprints: Any) -> None:
    owners = select(Source.code).where(literal(given).in_(fingerprints), Source.code != source.code)
    with db.session.no_autoflush:
        if owner := db.session.scalar(owners):
            raise UserError(_("The source %(code)s has this secret. Use another.", code=owner), field)


def _check_credentials(source: Source, credentials: Mapping[str, str]) -> None:
    if source.kind not in CREDENTIALS:
        raise UserError(_("A source of this kind is not polled, and takes no credentials."))
    if not source.api_url:
        raise UserError(_("Enter the shop's address, to which these credentials belong."), "api_url")
    if set(credentials) not in map(set, CREDENTIALS[source.kind]):
        names = " | ".join(", ".join(each) for each in CREDENTIALS[source.kind])
        raise UserError(_("Give one whole set of credentials: %(names)s.", names=names))
    for name, value in credentials.items():
        if not re.fullmatch(r"[!-~]{1,4096}", value):
            raise UserError(_("Copy this from the shop again. It has no spaces and no special letters."), name)
