"""The tokens with which a shop lets a buyer's browser fetch the blocks of their own orders."""

from contextlib import suppress
from typing import Any

import jwt

from pm import clock
from pm.errors import UserError
from pm.extensions.encryption import decrypt
from pm.stores.lookup import sources_by_code
from pm.stores.models import Source

ALGORITHM = "HS256"
MAX_LIFETIME = 15 * 60
CLOCK_LEAD = 60  # seconds by which the shop's clock may be ahead of ours


class BadToken(UserError):
    pass


def token_source(token: bytes) -> Source:
    """Returns the source that signed the token. Raises BadToken if there is none, or if the token has expired."""
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
    except jwt.InvalidTokenError as error:
        raise BadToken(f"The token is not a valid JWT: {error}.") from None
    named = sources_by_code().get(str(claims.get("iss")))
    signers = [source for source in ([named] if named else sources_by_code().values()) if _has_signed(source, token)]
    if len(signers) != 1:
        raise BadToken("Sign the token with HS256 and the embed secret of the source whose code is in iss.")
    _check_times(claims)
    return signers[0]


def _has_signed(source: Source, token: bytes) -> bool:
    for secret in filter(None, (source.encrypted_package_secret, source.encrypted_embed_secret)):
        with suppress(jwt.InvalidTokenError):
            jwt.api_jws.decode(token, decrypt(secret), [ALGORITHM])
            return True
    return False


def _check_times(claims: dict[str, Any]) -> None:
    now = clock.now().timestamp()
    times = issued, begins, expires = claims.get("iat", now), claims.get("nbf", now), claims.get("exp", "")
    if not all(isinstance(time, int | float) for time in times):
        raise BadToken("Give the token an exp, and all of its times in seconds since 1970.")
    if not max(issued, begins) <= now + CLOCK_LEAD:
        raise BadToken("The token is dated in the future. Check the shop's clock, and give times in seconds.")
    if not now < expires:
        raise BadToken("The token has expired.")
    if not expires <= issued + MAX_LIFETIME:
        raise BadToken("Let the token expire within 15 minutes.")
