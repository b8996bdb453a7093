"""What a template or block is rendered for, and the variables that it sees. Given the lines, it reads no database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from pm.content import sandbox
from pm.content.quick.outlines import Outline, may_read_lines, outline_of
from pm.orders.facts import facts_of
from pm.orders.items import Item, shown_facts
from pm.orders.models import EventType, Order
from pm.orders.schema import cut_attributes
from pm.orders.units import all_attributes
from pm.rendering.attachments import AttachedFile, attached_bytes, fitted
from pm.rendering.languages import locale_of
from pm.rendering.links import PersonalLinks
from pm.stores.models import Store

_BYTES_IN_A_LINE, _ENCODED_LINE = 57, 78  # of base64
_BYTES_FOR_A_LINK = 2_000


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
    lines: Sequence[Any] | None = None  # if the order was loaded without them; empty will do unless `shows_lines`
    locale: str | None = None  # in place of the order's
    with_links: bool = True  # see `outbox.marketplaces.may_carry_links`
    links: PersonalLinks | None = None  # only if the message needs them
    asks_for_answer: bool = False  # the rule has choices

    def for_another_reader(self) -> "RenderContext":
        """With links that do nothing."""
        return replace(self, links=self.links and PersonalLinks.inert(self.links.base_url, self.formats.locale))

    def lighter(self, links: PersonalLinks | None, excess: int | None) -> "RenderContext | None":
        """For a message that is too large by so many bytes, or by an unknown number. None if nothing can be linked."""
        size, room = attached_bytes(self.attached_files), 0
        if excess:
            room = size - (excess + _BYTES_FOR_A_LINK * len(self.attached_files)) * _BYTES_IN_A_LINE // _ENCODED_LINE
        files = fitted(self.attached_files, room)
        return replace(self, attached_files=files, links=links) if links and attached_bytes(files) < size else None

    def url_of(self, file: AttachedFile) -> str | None:
        return self.links.file_url(file.file.sha256, file.order_ids) if self.links else None

    @cached_property
    def formats(self) -> sandbox.Formats:
        currency = (self.order.currency or self.store.currency).upper()
        return sandbox.Formats(self.locale or locale_of(self.order, self.store), currency, self.store.timezone)

    def render(self, source: str, html: bool = True) -> str:
        return sandbox.render(source, self.variables, self.formats, html)

    def outline(self, source: str, html: bool = True) -> Outline:
        variables = self.variables if may_read_lines(source, html) else self._variables_without_lines
        return outline_of(source, variables, self.formats, html)

    @cached_property
    def variables(self) -> dict[str, Any]:
        lines = facts_of(self.order, self.lines).lines
        line_ids = {line.id for line in lines}
        shown = [self._line(line) for line in lines if line.parent_id not in line_ids]
        return self._variables_without_lines | {"order": self._variables_without_lines["order"] | {"lines": shown}}

    @cached_property
    def _variables_without_lines(self) -> dict[str, Any]:
        order, shipment_or_invoice = self.order, self.shipment_or_invoice or {}
        buyer = {"email": order.email, "first_name": order.first_name, "last_name": order.last_name}
        buyer["name"] = order.buyer_name
        now = datetime.now(ZoneInfo(self.store.timezone))
        return {
            "order": {
                "number": order.number,
                "placed_at": order.placed_at.astimezone(now.tzinfo),
                "total": _amount(order.total),
                "currency": self.formats.currency,
                "country": order.country,
                "documents_url": self.links and self.links.documents_url,
                "response_url": self.links and self.links.response_url,
                "lines": None,
                "attributes": self._attributes(order.attributes),
            },
            "customer": dict.fromkeys(buyer, "") if self.anonymous else buyer,
            "items": [self._item(item) for item in self.items],
            "documents": [
                {"title": each.document.title, "file_name": each.file.file_name, "revision": each.revision.number}
                | {"version": each.revision.version, "url": self.url_of(each), "linked": each.linked}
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

    def _line(self, line: Any) -> dict[str, Any]:
        own = {"sku": line.sku, "name": line.name, "qty": line.qty, "price": line.price}
        return self._item({**own, "attributes": all_attributes(line), **shown_facts(line)})

    def _item(self, item: Mapping[str, Any]) -> dict[str, Any]:
        qty, price = int(item["qty"]) if item["qty"] % 1 == 0 else Decimal(str(item["qty"])), _amount(item["price"])
        return {
            "sku": item["sku"],
            "skus": item.get("skus", []),  # with its parent's, for the filter with_sku
            "name": item["name"],
            "qty": qty,
            "price": price,
            "total": None if price is None else price * qty,
            "attributes": self._attributes(item["attributes"]),
            "brand": item.get("brand"),
            "url": item.get("url"),
            "image_url": item.get("image_url"),
            "categories": item.get("categories", []),
        }

    def _attributes(self, stored: dict[str, str]) -> _Attributes:
        return _Attributes(cut_attributes(stored) if stored and not self.anonymous else {})  # 1.0.0 stored them whole


def _amount(text: str | None) -> Decimal | None:
    return None if text is None else Decimal(text)
