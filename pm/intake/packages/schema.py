"""What a package sends."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic_core import PydanticCustomError

from pm.accounts.audit import HIDDEN
from pm.intake.payloads import MAX_EVENTS
from pm.intake.platforms.schemas.fields import Lenient
from pm.orders.optional_facts import Fact, Facts, Url
from pm.orders.schema import Id, Reported

ERASURE = "erasure"


def _without_addresses(text: str | None) -> str | None:
    return text and re.sub(r"\S+@\S*", HIDDEN, text)


Tally = Lenient[Annotated[int, Field(ge=0, lt=2**31)]]
ShopId = Annotated[int, Field(ge=0, lt=2**63)]


class Row(Reported):
    topic: str = Field("", description=f"A topic of the platform's webhooks, or `{ERASURE}`.")
    data: Any = Field(None, description="The entity in its REST shape. An order also has `product_messaging`.")


class Rows(Reported):
    rows: list[Row] = Field(max_length=MAX_EVENTS)


class ErasureRequest(Reported):
    email: Annotated[str, Field(pattern=r"\S@\S", max_length=1000)] | None = None
    order_id: Id | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.email or self.order_id):
            raise PydanticCustomError("missing", "Give email or order_id")
        return self


class PackageState(Reported):
    version: Fact = None
    platform: Fact = None
    shop_url: Url = None
    admin_url: Url = None
    backlog: Tally = Field(0, description="How many rows wait in the shop.")
    failing: Tally = Field(0, description="How many of them cannot be built, or were refused.")
    oldest_age: Tally = Field(0, description="For how many seconds the oldest has waited.")
    error: Annotated[Fact, AfterValidator(_without_addresses)] = None


class Batch(Reported):
    request: Id
    after: ShopId = Field(description="As the request gave it.")
    last: ShopId = Field(description="The highest id that the shop has read.")
    done: bool = False
    items: list[Any] = Field([], max_length=MAX_EVENTS)
    skipped: Annotated[int, Field(ge=0, le=MAX_EVENTS)] = 0

    @model_validator(mode="after")
    def _moves_on(self) -> Self:
        if self.last <= self.after and not self.done:
            raise PydanticCustomError("last", "Give a last that is greater than after, or say done")
        return self


class ShopProduct(Reported):
    product_id: Fact = None
    sku: Fact = None
    name: Fact = None
    parent_sku: Fact = None
    brand: Fact = None
    url: Url = None
    image_url: Url = None
    categories: Facts = []
    tags: Facts = []
