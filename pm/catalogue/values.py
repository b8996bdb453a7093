"""Tidies a product's facts, wherever they come from."""

import re

from pm.text import one_line, shortened, trim

MAX_FACT_LENGTH = 255
MAX_URL_LENGTH = 2_000
MAX_LIST_LENGTH = 250  # as many tags as Shopify allows

_WEB_ADDRESS = re.compile(r"https?://[^\s/?#]\S*", re.IGNORECASE)


def tidy_fact(text: str | None) -> str | None:
    return (text and shortened(trim(one_line(text)), MAX_FACT_LENGTH)) or None


def web_address(text: str | None) -> str | None:
    """Returns None for anything that is not safe as a link."""
    url = trim(text or "").replace(" ", "%20")
    return url if len(url) <= MAX_URL_LENGTH and url.isprintable() and _WEB_ADDRESS.fullmatch(url) else None
