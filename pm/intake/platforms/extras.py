"""The facts that a platform's stock payload lacks. Our packages add them, and later reports must leave them be."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pm.intake.platforms.schemas.fields import NO_ID, Extras, Items, Lenient, LineId
from pm.orders.optional_facts import Consent, Fact, Facts, Url, else_missing
from pm.orders.record import OrderRecord
from pm.orders.schema import Attributes, Customer, Event, Line, OrderSnapshot, PlatformEvent, Reported, Tracking

M = TypeVar("M", bound=Reported)

_OF_ORDER = ("locale", "customer_group", "country", "region")
_OF_CUSTOMER = ("accepts_marketing",)
_OF_LINE = ("parent_sku", "product_id", "brand", "url", "image_url", "categories", "tags", "attributes")


class _LineExtras(Reported):
    id: LineId = NO_ID
    parent_sku: Fact = None
    brand: Fact = None
    url: Url = None
    image_url: Url = None
    categories: Facts = []
    tags: Facts = []
    attributes: Annotated[Attributes, else_missing(dict)] = {}


class _OrderExtras(Reported):
    locale: Fact = None
    customer_group: Fact = None
    accepts_marketing: Consent = None
    tracking: Extras[Tracking] = []
    lines: Lenient[Items[_LineExtras]] = []


def add_extras(events: Sequence[PlatformEvent], payload: Any) -> None:
    if not isinstance(given := payload.get("product_messaging"), dict):
        return
    extras = _OrderExtras.model_validate(given)
    for event in events:
        event.order = _with_facts(event.order, extras, extras, extras.lines, overriding=True)
        if event.shipment:
            known = {each.number for each in event.shipment.tracking}
            event.shipment.tracking += [each for each in extras.tracking if each.number not in known]


def keeping_facts(event: Event, record: OrderRecord) -> Event:
    """Fills in what the event leaves out and an earlier report told, as when a webhook follows a package's row."""
    if not (stored := record.snapshot):
        return event
    skus = {line.id: line.sku for line in event.order.lines or ()}
    same_lines = [line for line in stored.lines or () if line.id in skus and skus[line.id] in (line.sku, None)]
    order = _with_facts(event.order, stored, stored.customer, same_lines, overriding=False)
    if isinstance(event, PlatformEvent) and event.may_be_redacted:
        buyer = _merged(order.customer, stored.customer, list(Customer.model_fields), overriding=False)
        if stored.customer.accepts_marketing is False:  # a poll sees only the answer at the checkout
            buyer.accepts_marketing = False
        order = order.model_copy(update={"customer": buyer})
    kept: dict[str, Any] = {"order": order}
    if (shipment := event.shipment) and shipment.lines is None and not shipment.tracking:
        details = next((each.details for each in record.shipments if each.ref == shipment.id), None) or {}
        tracking = [Tracking(**each) for each in details.get("tracking", [])]
        kept["shipment"] = shipment.model_copy(update={"tracking": tracking})
    return event.model_copy(update=kept)


def _with_facts(
    snapshot: OrderSnapshot, order: object, customer: object, lines: Sequence[Line | _LineExtras], overriding: bool
) -> OrderSnapshot:
    if snapshot.lines is None:
        return snapshot
    by_id = {line.id: line for line in lines}
    parts = {
        "customer": _merged(snapshot.customer, customer, _OF_CUSTOMER, overriding),
        "lines": [_merged(line, by_id.get(line.id), _OF_LINE, overriding) for line in snapshot.lines],
    }
    return _merged(snapshot, order, _OF_ORDER, overriding).model_copy(update=parts)


def _merged(own: M, other: object, names: Sequence[str], overriding: bool) -> M:
    given = (name for name in names if _is_given(getattr(other, name, None)))
    taken = (name for name in given if overriding or not _is_given(getattr(own, name)))
    return own.model_copy(update={name: getattr(other, name) for name in taken})


def _is_given(value: object) -> bool:
    return bool(value) or value is False
