"""Email addresses: which can be valid, when two are the same, and how they go on the wire."""

from functools import lru_cache

import email_validator

# Staging shops use these reserved domains. The list is the library's documented way to allow them.
email_validator.SPECIAL_USE_DOMAIN_NAMES[:] = ["arpa", "invalid", "onion"]

MAX_LENGTH = 254


@lru_cache(maxsize=1024)
def wire_form(address: str) -> str | None:
    """The address with its domain in ASCII, or None if it cannot be valid."""
    if len(address) > MAX_LENGTH:
        return None
    try:
        parsed = email_validator.validate_email(address, check_deliverability=False)
    except email_validator.EmailNotValidError:
        return None
    return f"{parsed.local_part}@{parsed.ascii_domain}"


def is_valid(address: str | None) -> bool:
    return address is not None and wire_form(address) is not None


def address_key(address: str) -> str:
    """Two addresses belong to the same person if their keys are equal. Stored keys and hashes depend on this."""
    return address.strip().lower()[: MAX_LENGTH + 1]  # short enough to index, and too long to equal a valid one


def spellings(address: str) -> set[str]:
    """The forms in which free text, such as a mail server's reply, may quote the address. Case aside."""
    key = address_key(address)
    return {key, wire_form(key) or key}
