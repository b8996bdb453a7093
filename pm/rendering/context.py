"""What a template or block is rendered for, and the variables that it sees. Nothing here reads the database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any
from zoneinfo import ZoneInfo

from pm.content import sandbox
from pm.orders.items import Item
from pm.orders.models import EventType, Order
from pm.orders.schema import cut_attributes
from pm.rendering.attachments import AttachedFile
from pm.rendering.languages import locale_of
from pm.stores.models import Store

_FACTS = ("sku", "name", "qty", "price", "attributes")
_FACTS_OF_LINE, _FACTS_OF_ITEM = attrgetter(*_FACTS), itemgetter(*_FACTS)


class _Attributes(dict[str, str]):
    def __missing__(self, name: str) -> None:
        """Without this, Liquid answers `size` with the number of attributes, and `first` with the first of them."""


@dataclass(frozen=True)
class RenderContext:
    order: Order
    store: Store
    rule_name: str
    items: Sequence[Item]
    attached_files: Sequence[AttachedFile] = ()
    trigger: str | None = None
    shipment_or_invoice: Mapping[str, Any] | None = None  # the trigger's invoice or shipment
    anonymous: bool = False  # for someone who may not see buyers' data
    lines: Sequence[Any] = ()  # the order's lines, if it was loaded without them
    locale: str | None = None  # in place of the order's
    with_links: bool = True  # see `outbox.marketplaces.may_carry_links`

    @cached_property
    def formats(self) -> sandbox.Formats:
        currency = (self.order.currency or self.store.currency).upper()
        return sandbox.Formats(self.locale or locale_of(self.order, self.store), currency, self.store.timezone)

    def render(self, source: str, html: bool = True) -> str:
        return sandbox.render(source, self.variables, self.formats, html)

    @cached_property
    def variables(self) -> dict[str, Any]:
        order, shipment_or_invoice = self.order, self.shipment_or_invoice or {}
        lines = self.lines or order.lines
        line_ids = {line.id for line in lines}
        buyer = {"email": order.email, "first_name": order.first_name, "last_name": order.last_name}
        buyer["name"] = order.buyer_name
        now = datetime.now(ZoneInfo(self.store.timezone))
        return {
            "order": {
                "number": order.number,
                "placed_at": order.placed_at.astimezone(now.tzinfo),
                "total": _amount(order.total),
                "currency": self.formats.currency,
                "lines": [self._item(*_FACTS_OF_LINE(line)) for line in lines if line.parent_id not in line_ids],
                "attributes": self._attributes(order.attributes),
            },
            "customer": dict.fromkeys(buyer, "") if self.anonymous else buyer,
            "items": [self._item(*_FACTS_OF_ITEM(item)) for item in self.items],
            "documents": [
                {"title": each.document.title, "file_name": each.file.file_name, "revision": each.revision.number}
                for each in self.attached_files
                if each.document and each.revision
            ],
            "shipment": {"id": shipment_or_invoice.get("id"), "tracking": shipment_or_invoice.get("tracking", [])}
            if self.trigger == EventType.SHIPPED
            else None,
            "invoice": {"id": shipment_or_invoice.get("id"), "number": shipment_or_invoice.get("number")}
            if self.trigger == EventType.INVOICED
            else None,
            "store": {"name": self.store.name, "url": self.store.url},
            "rule": {"name": self.rule_name},
            "now": now,
            "today": now.date(),
        }

    def _item(
        self, sku: str | None, name: str, qty: float, price: str | None, attributes: dict[str, str]
    ) -> dict[str, Any]:
        return {
            "sku": sku,
            "name": name,
            "qty": int(qty) if qty % 1 == 0 else Decimal(str(qty)),
            "price": _amount(price),
            "attributes": self._attributes(attributes),
        }

    def _attributes(self, stored: dict[str, str]) -> _Attributes:
        return _Attributes({} if self.anonymous else cut_attributes(stored))  # 1.0.0 stored them whole


def _amount(text: str | None) -> Decimal | None:
    return None if text is None else Decimal(text)
