"""A shop's side of the embed."""

import time

import jwt

from pm.extensions.encryption import encrypt
from tests.support.builders import make_block, make_rule, make_source

EMBED_SECRET = "the-embed-secret-of-the-shop-" + "x" * 35


def make_embedding_shop(**values):
    """A source with an embed secret, and a rule that mails and shows "Register your …" for solvents."""
    make_rule(shows_block=True, block_id=make_block().id)
    return make_source(encrypted_embed_secret=encrypt(EMBED_SECRET), **values)


def token_for(*orders, secret=EMBED_SECRET, algorithm="HS256", age=0, lifetime=900, **claims):
    """A claim of None is left out."""
    issued = int(time.time()) - age
    claims = {"iss": "shop", "iat": issued, "exp": issued + lifetime, "orders": orders} | claims
    return jwt.encode({name: value for name, value in claims.items() if value is not None}, secret, algorithm)
