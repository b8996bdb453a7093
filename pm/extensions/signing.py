"""Digests and signatures under SECRET_KEY."""

import hmac

from flask import current_app
from itsdangerous import URLSafeSerializer


def secret_keys() -> list[str]:
    """The current key, and then the older ones in SECRET_KEY_FALLBACKS."""
    return [current_app.config["SECRET_KEY"], *current_app.config["SECRET_KEY_FALLBACKS"]]


def keyed_digest(text: str, key: str | None = None) -> bytes:
    """Under the current key, unless another is given."""
    return hmac.digest((key or secret_keys()[0]).encode(), text.encode(errors="replace"), "sha256")


def signer(purpose: str) -> URLSafeSerializer:
    """For values that a client hands back soon, so older keys do not count."""
    return URLSafeSerializer(secret_keys()[0], salt=purpose)
