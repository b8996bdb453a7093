"""The unsubscribe link. It holds the buyer's address encrypted, so it still works after the log is pruned."""

import json
from typing import NamedTuple

from pm.extensions.encryption import UnreadableSecret, decrypt, encrypt

PATH = "/unsubscribe/"
INERT_TOKEN = "test"  # in tests, previews, copies and diverted mail


class Subscriber(NamedTuple):
    address: str
    store_id: int
    locale: str
    rule_id: int | None = None  # for its figures; the links of 1.0.0 have none


def opt_out_url(base_url: str, subscriber: Subscriber) -> str:
    return base_url + PATH + encrypt(json.dumps(subscriber, ensure_ascii=False)).rstrip("=")


def inert_url(base_url: str, locale: str) -> str:
    return f"{base_url}{PATH}{INERT_TOKEN}?locale={locale}"


def read_token(token: str) -> Subscriber | None:
    try:
        return Subscriber(*json.loads(decrypt(token + "=" * (-len(token) % 4))))
    except (UnreadableSecret, ValueError, TypeError):
        return None
