"""The facts that a `when` can ask for, by the names that it gives them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pm.matching.attributes import attribute_values
from pm.matching.candidates import Line, remaining_qty
from pm.matching.facts import OrderFacts
from pm.matching.patterns import fold
from pm.text import trim

ITEM_ATTRIBUTE, ORDER_ATTRIBUTE = "item.attributes.", "order.attributes."


class Subject(NamedTuple):
    """One line of an order, as a condition sees it."""

    order: OrderFacts
    line: Line
    match_children: bool  # the SKU of its parent in the catalogue counts as its own


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    label: Callable[[Callable[..., str]], str]  # takes gettext
    read: Callable[[Subject], Iterable[str | None]]
    is_number: bool = False
    has_paths: bool = False

    @property
    def of_item(self) -> bool:
        return self.name.startswith("item.")

    @property
    def is_attribute(self) -> bool:
        return self.name.startswith((ITEM_ATTRIBUTE, ORDER_ATTRIBUTE))

    def values(self, subject: Subject) -> list[str]:
        """Empty if the fact is missing."""
        return [value for value in self.read(subject) if value and trim(value)]


def _skus(of: Subject) -> list[str | None]:
    return [of.line.sku, of.line.parent_sku] if of.match_children else [of.line.sku]


def _qty(of: Subject) -> list[str]:
    return [f"{remaining_qty(of.line):f}".rstrip("0").rstrip(".")]


FIELDS = {
    field.name: field
    for field in (
        Field("item.sku", lambda _: _("the SKU"), _skus),
        Field("item.product_id", lambda _: _("the product id"), lambda of: [of.line.product_id]),
        Field("item.name", lambda _: _("the product's name"), lambda of: [of.line.name]),
        Field("item.brand", lambda _: _("the brand"), lambda of: [of.line.brand]),
        Field("item.category", lambda _: _("the category"), lambda of: of.line.categories or (), has_paths=True),
        Field("item.tag", lambda _: _("the tag"), lambda of: of.line.tags or ()),
        Field("item.qty", lambda _: _("the quantity"), _qty, is_number=True),
        Field("item.price", lambda _: _("the price"), lambda of: [of.line.price], is_number=True),
        Field("order.total", lambda _: _("the order's total"), lambda of: [of.order.total], is_number=True),
        Field("order.currency", lambda _: _("the currency"), lambda of: [of.order.currency]),
        Field("order.country", lambda _: _("the country"), lambda of: [of.order.country]),
        Field("order.region", lambda _: _("the region"), lambda of: [of.order.region]),
        Field("order.channel", lambda _: _("the channel"), lambda of: [of.order.channel]),
        Field("customer.email", lambda _: _("the buyer's address"), lambda of: [of.order.email]),
    )
}


def field_named(name: str) -> Field | None:
    """An attribute's name is compared without regard to case."""
    attribute = name.split(".", 2)[-1]
    if not (key := fold(attribute)):
        return None
    if name.startswith(ITEM_ATTRIBUTE):
        return Field(
            ITEM_ATTRIBUTE + key,
            lambda _: _attribute_label(attribute, _),
            lambda of: attribute_values(of.line.attributes or {}, of.line.unit_attributes).get(key, ()),
        )
    if name.startswith(ORDER_ATTRIBUTE):
        return Field(
            ORDER_ATTRIBUTE + key,
            lambda _: _("the order's attribute %(name)s", name=attribute),
            lambda of: attribute_values(of.order.attributes).get(key, ()),
        )
    return FIELDS.get(name)


def _attribute_label(name: str, _: Callable[..., str]) -> str:
    known = {"lot": _("the lot"), "serial": _("the serial number")}
    return known.get(fold(name)) or _("the item's attribute %(name)s", name=name)
