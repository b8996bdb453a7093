"""Email addresses: which can be valid, and how they go on the wire."""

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
