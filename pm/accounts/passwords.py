"""Passwords, hashed with Argon2id."""

import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from flask_babel import gettext as _

from pm.errors import UserError
from pm.text import storable

MIN_LENGTH = 8
MAX_LENGTH = 1024

hasher = PasswordHasher()


def check_length(password: str) -> None:
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        message = _("Use a password of %(least)s to %(most)s characters.", least=MIN_LENGTH, most=MAX_LENGTH)
        raise UserError(message, "password")


def hash_password(password: str) -> str:
    check_length(password)
    return hasher.hash(_normal(password))


def is_password(password: str, password_hash: str | None) -> bool:
    if password_hash is None:
        hasher.hash(_normal(password))  # takes as long, so that the time does not tell who has an account
        return False
    try:
        return hasher.verify(password_hash, _normal(password))
    except (VerificationError, InvalidHashError):
        return False


def _normal(password: str) -> str:
    """Keyboards differ in how they compose the same letter."""
    return unicodedata.normalize("NFKC", storable(password))
