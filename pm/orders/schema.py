"""An order and its events, as a shop reports them. Unknown fields are ignored, and numbers given for text are text."""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
)
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import PydanticCustomError

from pm.matching.patterns import MAX_SKU_LENGTH
from pm.orders.models import EventType
from pm.orders.optional_facts import Consent, Country, Fact, Facts, Url, is_text
from pm.text import shortened

MAX_LINES = 5_000
MAX_LABEL_LENGTH = 255
MAX_NAME_LENGTH = 1_000
MAX_TEXT_LENGTH = 10_000
MAX_ATTRIBUTES = 1_000


def _amount(text: str) -> str | None:
    if not text.strip():
        return None
    try:
        amount = Decimal(text)
        if amount.is_finite() and abs(amount.adjusted()) < 20:
            return f"{amount:f}"
    except InvalidOperation:
        pass
    raise PydanticCustomError("amount", "Input should be an amount with a decimal point, such as 19.90")


def _cut_to(length: int) -> AfterValidator:
    """For text that a buyer may have typed: it is cut short, and never makes the order invalid."""
    return AfterValidator(lambda text: shortened(text, length))


def _cut_for_platforms(value: Any, info: ValidationInfo) -> Any:
    """Only the API, which validates with a context, gets an error: a platform cannot send a corrected order."""
    return shortened(value, MAX_LABEL_LENGTH) if isinstance(value, str) and info.context is None else value


def cut_attributes(attributes: dict[str, str]) -> dict[str, str]:
    kept = islice(attributes.items(), MAX_ATTRIBUTES)
    return {shortened(name, MAX_NAME_LENGTH): shortened(value, MAX_TEXT_LENGTH) for name, value in kept}


def _readable_attributes(given: Any) -> dict[str, str]:
    """Leaves out what is malformed. A list holds several values, which become a line of text each."""
    named = islice(given.items(), MAX_ATTRIBUTES) if isinstance(given, dict) else ()
    listed = ((name, value if isinstance(value, list) else [value]) for name, value in named)
    return {name: text for name, values in listed if (text := "\n".join(map(str, filter(is_text, values))))}


Id = Annotated[str, Field(min_length=1, max_length=255)]
Label = Annotated[str, Field(max_length=MAX_LABEL_LENGTH), BeforeValidator(_cut_for_platforms)]
Sku = Annotated[str, Field(max_length=MAX_SKU_LENGTH), BeforeValidator(_cut_for_platforms)]
Name = Annotated[str, _cut_to(MAX_NAME_LENGTH)]
Text = Annotated[str, _cut_to(MAX_TEXT_LENGTH)]
Amount = Annotated[str, Field(max_length=64), AfterValidator(_amount)]
Quantity = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
# PHP writes an empty object as [].
Attributes = Annotated[
    dict[str, str], BeforeValidator(lambda value: {} if value == [] else value), AfterValidator(cut_attributes)
]
Moment = Annotated[AwareDatetime, Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))]


class Reported(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, from_attributes=True)


class Line(Reported):
    id: Id
    sku: Sku | None = None
    name: Name = ""
    qty: Quantity = 1
    qty_cancelled: Quantity = 0
    qty_refunded: Quantity = 0
    price: Amount | None = None
    parent_id: Label | None = Field(None, description="The line of the bundle or product that this is a part of.")
    parent_sku: Sku | None = Field(None, description="The SKU of the product's parent in the catalogue.")
    catalogue_ref: SkipJsonSchema[Label | None] = None
    attributes: Attributes = Field(default_factory=dict)
    product_id: Fact = None
    brand: Fact = None
    url: Url = None
    image_url: Url = None
    categories: Facts = Field(default_factory=list, description="Names, or paths such as `Tools > Sanders`.")
    tags: Facts = Field(default_factory=list)
    # `OrderRecord.lines` fills this from the order's shipments and files of serial numbers. No caller can set it.
    unit_attributes: SkipJsonSchema[Annotated[dict[str, list[str]], BeforeValidator(lambda _: {})]] = Field(
        default_factory=dict
    )


class Customer(Reported):
    email: Name = ""
    first_name: Name = ""
    last_name: Name = ""
    accepts_marketing: Consent = None
    phone: Fact = None
    address: Facts = Field(default_factory=list, description="The lines of the address on a letter.")


class OrderSnapshot(Reported):
    """An order as the shop saw it at one time. Without `lines`, it only names the order."""

    id: Id
    number: Label | None = None
    store: Label | None = None
    customer_group: Label | None = None
    locale: Label | None = None
    currency: Label | None = None
    total: Amount | None = None
    country: Country = None
    region: Fact = None
    channel: Fact = Field(None, description="Where it was bought, such as `web`, `pos` or `amazon`.")
    placed_at: Moment | None = None
    updated_at: Moment | None = None
    replaces: Label | None = Field(None, description="The id of the order that this one is an edit of.")
    customer: Customer = Field(default_factory=Customer)
    attributes: Attributes = Field(default_factory=dict)
    lines: Annotated[list[Line], Field(max_length=MAX_LINES)] | None = None

    @field_validator("store")
    @classmethod
    def _store_is_known(cls, store: str | None, info: ValidationInfo) -> str | None:
        known = (info.context or {}).get("stores")
        if store and known is not None and store not in known:
            raise PydanticCustomError("store", "Unknown store. Use one of: {known}", {"known": ", ".join(known)})
        return store

    @field_validator("lines")
    @classmethod
    def _lines_form_a_tree(cls, lines: list[Line] | None) -> list[Line] | None:
        parents = {line.id: line.parent_id for line in lines or ()}
        if len(parents) < len(lines or ()):
            raise PydanticCustomError("lines", "Each line needs an id of its own")
        while parents:
            ancestor: str | None = next(iter(parents))
            path = set()
            while ancestor in parents:
                path.add(ancestor)
                ancestor = parents.pop(ancestor)
            if ancestor in path:
                raise PydanticCustomError("lines", "Line {id} is its own parent", {"id": ancestor})
        return lines


class WholeOrder(OrderSnapshot):
    lines: Annotated[list[Line], Field(max_length=MAX_LINES)]


class LineShare(Reported):
    line_id: Id
    qty: Quantity | None = Field(None, description="Without it, the whole line.")


class ShippedShare(LineShare):
    attributes: Annotated[dict[str, str], BeforeValidator(_readable_attributes)] = Field(
        default_factory=dict, description="Such as a lot or a serial number. They count as the order line's."
    )


class Tracking(Reported):
    carrier: Name = ""
    number: Name = ""
    url: Text = ""


class Shipment(Reported):
    id: Id
    lines: Annotated[list[ShippedShare], Field(max_length=MAX_LINES)] | None = Field(
        None, description="Without them, the whole order."
    )
    tracking: list[Tracking] = Field(default_factory=list)


class Invoice(Reported):
    id: Label = ""
    number: Label = ""


class Refund(Reported):
    id: Id
    lines: Annotated[list[LineShare], Field(max_length=MAX_LINES)]


class Event(Reported):
    """`order.placed` and `order.updated` carry the whole order. The others may carry only its id."""

    type: Literal[
        "order.placed", "invoice.created", "shipment.created", "order.updated", "order.cancelled", "order.refunded"
    ]
    order: OrderSnapshot
    shipment: Shipment | None = Field(None, validate_default=True)
    invoice: Invoice | None = None

    @field_validator("order", mode="wrap")
    @classmethod
    def _is_whole_where_needed(cls, order: Any, validate: Callable[[Any], OrderSnapshot], info: ValidationInfo) -> Any:
        if info.data.get("type") in (EventType.PLACED, EventType.UPDATED):
            return WholeOrder.model_validate(order, context=info.context)
        return validate(order)

    @field_validator("shipment")
    @classmethod
    def _is_given_where_needed(cls, shipment: Shipment | None, info: ValidationInfo) -> Shipment | None:
        if shipment is None and info.data.get("type") == EventType.SHIPPED:
            raise PydanticCustomError("missing", "Field required")
        return shipment

    @property
    def subject(self) -> Shipment | Invoice | Refund | None:
        """The shipment, invoice or refund that the event reports. Its id tells events of one type apart."""
        return {"shipment.created": self.shipment, "invoice.created": self.invoice}.get(self.type)


class PlatformEvent(Event):
    """Derived from a platform's payload. Dated before the source was connected, it triggers nothing."""

    type: EventType  # type: ignore[assignment]
    occurred_at: Moment | None = None
    refund: Refund | None = None
    changed_at: Moment | None = None  # when the shipment last changed
    withdrawn: bool = False  # the shipment was cancelled
    imported: bool = False  # the order came into the shop from another system, with its past
    may_be_redacted: bool = False  # what it leaves out of the buyer may only be hidden from us
    may_reopen: bool = False  # the platform's cancellations are not final, and this snapshot may undo one

    @property
    def subject(self) -> Shipment | Invoice | Refund | None:
        return self.refund if self.type == EventType.LINES_REFUNDED else super().subject


def shipped_quantities(details: dict[str, Any] | None) -> dict[str, float | None] | None:
    """By line id, from a stored shipment. None stands for the whole order, or the whole line."""
    shares = (details or {}).get("lines")
    if shares is None:
        return None
    shipped: dict[str, float | None] = {}
    for share in shares:  # a line that left from two lots is listed twice
        if share["qty"] != 0:
            earlier = shipped.get(share["line_id"], 0)
            shipped[share["line_id"]] = None if None in (earlier, share["qty"]) else earlier + share["qty"]
    return shipped
