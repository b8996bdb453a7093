"""What the platforms' modules share."""

import base64
import hmac
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from html import unescape
from typing import Protocol
from urllib.parse import quote

from pm.extensions.reason import ReasonError
from pm.matching.candidates import live_line_ids
from pm.orders.models import EventType, Order
from pm.orders.schema import Line, OrderSnapshot, PlatformEvent


class Headers(Protocol):
    def get(self, name: str, /) -> str | None: ...


@dataclass(frozen=True)
class PayloadMeta:
    topic: str
    store: str | None = None
    is_test: bool = False
    from_package: bool = False


class Ignored(ReasonError):
    """The payload is valid, but holds no event."""


def base64_signature(secret: str, body: bytes) -> str:
    return base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()


def snapshot_events(snapshot: OrderSnapshot, closed_by: EventType | None) -> list[PlatformEvent]:
    """Every snapshot implies that the order was placed. A closing event comes first, so that nothing is queued."""
    changed = closed_by or (EventType.UPDATED if snapshot.updated_at != snapshot.placed_at else None)
    placed = PlatformEvent(type=EventType.PLACED, order=snapshot, occurred_at=snapshot.placed_at)
    return [PlatformEvent(type=changed, order=snapshot), placed] if changed else [placed]


def as_tree(lines: Iterable[Line]) -> list[Line]:
    """Gives each line an id of its own, and cuts a link that would make a line its own ancestor."""
    tree: dict[str, Line] = {}
    for position, line in enumerate(lines, 1):
        while line.id in tree:
            line.id = f"{line.id[:200]}-{position}"
            position += 1
        ancestor = line.parent_id
        while ancestor in tree:
            ancestor = tree[ancestor].parent_id
        if ancestor == line.id:
            line.parent_id = None
        tree[line.id] = line
    return list(tree.values())


def is_refunded(refunded: Decimal, total: str | None, lines: Sequence[Line], by_status: bool) -> bool:
    """Whether all of the order was refunded. Its status counts only where no amount or quantity says otherwise."""
    if total and 0 < Decimal(total) <= refunded:
        return True
    if not by_status:
        return False
    return not live_line_ids(lines) or not (refunded or any(line.qty_refunded for line in lines))


def shown_text(html: str | None) -> str:
    """A name as a browser shows it. Angle brackets that are never closed, as in `Tape <wide>`, are text."""
    if not html or not ("<" in html or "&" in html):
        return html or ""
    tags = {"br", "img", *re.findall(r"</(\w+)>", html.lower())}

    def without(tag: re.Match[str]) -> str:
        name = tag[1].lower()
        return tag[0] if name not in tags else " " if name in ("br", "p", "div", "li") else ""

    text = re.sub(r"</?(\w+)(?:[\s/][^<>]*)?>", without, html)
    return " ".join(re.sub(r"&#?\w{1,32};", lambda entity: unescape(entity[0]), text).split())


def shown_attributes(pairs: Iterable[tuple[str | None, str | None]]) -> dict[str, str]:
    """Shops hide those whose names start with an underscore. A repeated name gets a line of text for each value."""
    found = defaultdict(list)
    for name, value in pairs:
        if name and value and not name.startswith("_"):
            found[name].append(value)
    return {name: "\n".join(dict.fromkeys(values)) for name, values in found.items()}


def admin_link(admin_url: str | None, path: str, order: Order) -> str | None:
    return admin_url and admin_url.rstrip("/") + path.format(id=quote(order.shop_id, safe=""))
