"""The tokens with which a shop lets a buyer's browser fetch the blocks of their own orders."""

from typing import Any

import jwt

from pm import clock
from pm.errors import Mistake
from pm.extensions.encryption import decrypt
from pm.stores.directory import sources_by_code
from pm.stores.models import Source

ALGORITHM = "HS256"
MAX_LIFETIME = 15 * 60
CLOCK_LEAD = 60  # seconds by which the shop's clock may be ahead of ours


class BadToken(Mistake):
    pass


def token_source(token: bytes) -> Source:
    """The source that has signed the token, if it is in date."""
    try:
        source = sources_by_code().get(str(jwt.decode(token, options={"verify_signature": False}).get("iss")))
        if not source or not source.encrypted_embed_secret:
            raise jwt.InvalidSignatureError
        secret = decrypt(source.encrypted_embed_secret)
        _check_times(jwt.decode(token, secret, [ALGORITHM], options={"verify_iat": False, "verify_exp": False}))
    except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
        raise BadToken("Sign the token with HS256 and the embed secret of the source whose code is in iss.") from None
    except jwt.InvalidTokenError as error:
        raise BadToken(f"The token is not a valid JWT: {error}.") from None
    return source


def _check_times(claims: dict[str, Any]) -> None:
    issued, expires, now = claims.get("iat"), claims.get("exp"), clock.now().timestamp()
    if not isinstance(issued, int | float) or not isinstance(expires, int | float):
        raise BadToken("Give the token iat and exp, in seconds since 1970.")
    if not issued <= now + CLOCK_LEAD:
        raise BadToken("The token's iat is in the future. Check the shop's clock.")
    if not now < expires:
        raise BadToken("The token has expired.")
    # Measured from iat: measured from now, a long-lived token would merely start to work later.
    if not expires <= issued + MAX_LIFETIME:
        raise BadToken("Set the token's exp to at most 15 minutes after its iat.")
