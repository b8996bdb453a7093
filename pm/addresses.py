"""Email addresses: which can be valid, when two are the same, and how they go on the wire."""

import re
from contextlib import suppress
from functools import lru_cache

import email_validator
import idna

# Staging shops use these reserved domains. The list is the library's documented way to allow them.
email_validator.SPECIAL_USE_DOMAIN_NAMES[:] = ["arpa", "invalid", "onion"]

MAX_LENGTH = 254
_PLAIN = re.compile(r"(?=[^@]{1,64}@)[a-z0-9_+-]+(?:\.[a-z0-9_+-]+)*@(?!.*--)([a-z0-9.-]+)")
_ADDRESS_IN_TEXT = re.compile(r'[^\s<>()\[\],;:"@]+@[^\s<>()\[\],;:"@/]+')


@lru_cache(maxsize=1024)
def wire_form(address: str) -> str | None:
    """The address with its domain in ASCII, or None if it cannot be valid."""
    if len(address) > MAX_LENGTH:
        return None
    if plain := _PLAIN.fullmatch(address):  # the library is slow, and buyers share few domains
        return address if _is_valid_domain(plain[1]) else None
    return _validated(address)


@lru_cache(maxsize=1024)
def _is_valid_domain(domain: str) -> bool:
    return _validated(f"a@{domain}") is not None


def _validated(address: str) -> str | None:
    try:
        parsed = email_validator.validate_email(address, check_deliverability=False, allow_quoted_local=True)
    except email_validator.EmailNotValidError:
        return None
    return f"{parsed.local_part}@{parsed.ascii_domain}"


def is_valid(address: str | None) -> bool:
    return address is not None and wire_form(address) is not None


def address_key(address: str) -> str:
    """Two addresses belong to the same person if their keys are equal. Stored keys and hashes depend on this.

    The key is in lower case, and has its domain in Unicode, since browsers post that in punycode.
    """
    key = _as_written(address)
    if key.startswith('"'):
        key = wire_form(key) or key  # drops quotes that are not needed
    if "@" in key and ("xn--" in key or not key.isascii()):
        local, _, domain = key.rpartition("@")
        with suppress(UnicodeError):
            return f"{local}@{idna.decode(idna.encode(domain, uts46=True))}"
    return key


def spellings(address: str) -> set[str]:
    """The forms in which a stored hash, or free text such as a mail server's reply, may hold the address."""
    key = address_key(address)
    return {key, _as_written(address), key if key.isascii() else wire_form(key) or key}


def keys_in(text: str) -> set[str]:
    """The key of an order's address field, and of each address inside it, as in `Mia <mia@example.com>`."""
    inside = _ADDRESS_IN_TEXT.findall(_as_written(text))
    return {address_key(text), *(address_key(each.strip(".'")) for each in inside)}


def _as_written(address: str) -> str:
    return address.strip().lower()[: MAX_LENGTH + 1]  # short enough to index, and too long to equal a valid one
