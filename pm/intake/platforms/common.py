"""What the platforms' modules share."""

import base64
import hmac
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Protocol, TypeVar
from urllib.parse import quote

from pydantic import AfterValidator, ValidationError, WrapValidator

from pm.extensions.reason import ReasonError
from pm.orders.models import EventType, Order
from pm.orders.schema import Amount, OrderSnapshot, PlatformEvent

T = TypeVar("T")


class Headers(Protocol):
    def get(self, name: str, /) -> str | None: ...


@dataclass(frozen=True)
class PayloadMeta:
    topic: str
    store: str | None = None
    is_test: bool = False


class Ignored(ReasonError):
    """The payload is valid, but holds no event."""


def _or_nothing(value: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


# For what is only shown: an odd price or name must not cost the buyer their email.
_OR_NOTHING = WrapValidator(_or_nothing)
Price = Annotated[Amount | None, _OR_NOTHING]
Words = Annotated[str | None, _OR_NOTHING]
Extras = Annotated[list[T], _OR_NOTHING, AfterValidator(lambda extras: extras or [])]
UtcTime = Annotated[datetime, AfterValidator(lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC))]


def base64_signature(secret: str, body: bytes) -> str:
    return base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()


def snapshot_events(snapshot: OrderSnapshot, closed_by: EventType | None) -> list[PlatformEvent]:
    """Every snapshot implies that the order was placed. A closing event comes first, so that nothing is queued."""
    changed = closed_by or (EventType.UPDATED if snapshot.updated_at != snapshot.placed_at else None)
    placed = PlatformEvent(type=EventType.PLACED, order=snapshot, occurred_at=snapshot.placed_at)
    return [PlatformEvent(type=changed, order=snapshot), placed] if changed else [placed]


def shown_attributes(pairs: Iterable[tuple[str | None, str | None]]) -> dict[str, str]:
    """Shops hide those whose names start with an underscore."""
    return {name: value for name, value in pairs if name and value and not name.startswith("_")}


def admin_link(admin_url: str | None, path: str, order: Order) -> str | None:
    return admin_url and admin_url.rstrip("/") + path.format(id=quote(order.external_id, safe=""))
