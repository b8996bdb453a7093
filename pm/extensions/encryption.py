"""Encrypts stored secrets under SECRET_KEY. Older keys in SECRET_KEY_FALLBACKS still decrypt."""

import base64
import hashlib
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from flask_babel import gettext as _

from pm.errors import UserError
from pm.extensions.signing import keyed_digest, secret_keys


class UnreadableSecret(UserError):
    pass


def encrypt(secret: str) -> str:
    return _keys().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str:
    try:
        return _keys().decrypt(stored).decode()
    except InvalidToken:
        message = _("A stored secret cannot be read. Add the key that it was saved under to SECRET_KEY_FALLBACKS.")
        raise UnreadableSecret(message) from None


def readable(stored: str | None) -> str | None:
    """Also returns None for a secret whose key is lost."""
    try:
        return decrypt(stored) if stored else None
    except UnreadableSecret:
        return None


def fingerprint(secret: str) -> str:
    """Finds a secret's owner without decrypting anything."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _keys() -> MultiFernet:
    return _derived_from(*secret_keys())


@lru_cache(maxsize=4)
def _derived_from(*keys: str) -> MultiFernet:
    derived = (keyed_digest("stored secrets", key) for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])
