"""Secrets and signatures, as the Standard Webhooks specification has them."""

import hmac
import secrets
from base64 import b64decode, b64encode
from contextlib import suppress

from flask_babel import gettext as _

from pm import clock
from pm.errors import UserError

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + b64encode(secrets.token_bytes(32)).decode()


def check_secret(text: str) -> str:
    with suppress(ValueError):
        if 24 <= len(_key(secret := text.strip())) <= 64:
            return secret
    raise UserError(_("Give whsec_ and then 24 to 64 random bytes in base64, or give no secret to have one made."))


def signed_headers(secret: str, public_id: str, body: str) -> dict[str, str]:
    """For one try: receivers refuse a signature that is more than a few minutes old."""
    timestamp = str(int(clock.now().timestamp()))
    digest = hmac.digest(_key(secret), f"{public_id}.{timestamp}.{body}".encode(), "sha256")
    signature = f"v1,{b64encode(digest).decode()}"
    return {"webhook-id": public_id, "webhook-timestamp": timestamp, "webhook-signature": signature}


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix(_PREFIX).rstrip("=")
    return b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
