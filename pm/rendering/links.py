"""A buyer's personal link. It is signed and not stored, so it can be made before its order has reached us."""

import base64
import hmac
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from pm.extensions.signing import keyed_digest, secret_keys
from pm.orders.models import Order

PATH = "/my/"
INERT_PREFIX = "test."  # and a locale; for tests, previews, copies and diverted mail
_SIGNATURE_LENGTH = 32


class Link(NamedTuple):
    """What a token says. Whoever has the link can read this, so it holds nothing about the buyer."""

    order_id: int | None  # None for an order that was posted for the success page
    source_id: int
    external_id: str
    number: str
    store_id: int
    rule_id: int
    locale: str
    version: int  # the order's `link_version` when it was made
    revision_ids: Sequence[int] = ()  # what the page offers until the order has arrived

    @classmethod
    def to(cls, order: Order, rule_id: int, locale: str) -> Self:
        names = (order.id, order.source_id, order.external_id, order.number)
        return cls(*names, order.store_id, rule_id, locale, order.link_version or 0)

    def signed(self) -> str:
        payload = base64.urlsafe_b64encode(json.dumps(self, separators=(",", ":")).encode()).decode().rstrip("=")
        return payload + _signature(payload)


def read_link(token: str) -> Link | None:
    """None for a token that is forged or cut."""
    payload, signature = token[:-_SIGNATURE_LENGTH], token[-_SIGNATURE_LENGTH:]
    if token.isascii() and any(hmac.compare_digest(signature, _signature(payload, key)) for key in secret_keys()):
        return Link(*json.loads(base64.urlsafe_b64decode(payload + "==")))
    return None


def _signature(payload: str, key: str | None = None) -> str:
    """In hex, since mail programs leave a final - or _ out of a link."""
    return keyed_digest(f"personal link {payload}", key).hex()[:_SIGNATURE_LENGTH]


@dataclass(frozen=True)
class PersonalLinks:
    """The addresses in one message. They are signed ahead, so using them needs no application."""

    base_url: str
    token: str
    other_tokens: Mapping[int, str] = field(default_factory=dict)  # by order, for a mailing's email about several

    @classmethod
    def of(cls, base_url: str, link: Link, orders: Iterable[Order] = ()) -> Self:
        others = (Link.to(each, link.rule_id, link.locale) for each in orders if each.id != link.order_id)
        return cls(base_url, link.signed(), {each.order_id or 0: each.signed() for each in others})

    @classmethod
    def inert(cls, base_url: str, locale: str) -> Self:
        return cls(base_url, INERT_PREFIX + locale)

    @property
    def documents_url(self) -> str:
        return self.base_url + PATH + self.token

    @property
    def response_url(self) -> str:
        return f"{self.documents_url}/answer"

    def file_url(self, sha256: str, order_ids: Iterable[int]) -> str:
        token = self.other_tokens.get(max(order_ids, default=0), self.token)
        return f"{self.base_url}{PATH}{token}/files/{sha256}"
