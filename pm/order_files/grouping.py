"""Groups the rows that share an order number into orders."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from pm import clock
from pm.order_files.cells import UNREADABLE_TOTAL, OrderRowReader
from pm.order_files.contact import customer_of
from pm.order_files.findings import Findings
from pm.order_files.statuses import STATUSES, status_key
from pm.orders.models import EventType
from pm.orders.schema import MAX_LINES
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.rows import Row
from pm.stores.lookup import stores_by_id
from pm.stores.models import Source
from pm.text import translatable


@dataclass
class GroupedOrder:
    store_id: int
    first_row: int
    rows: list[Row] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # each column's first value: exports give most only once
    fact_rows: dict[str, int] = field(default_factory=dict)


class RowGrouper:
    def __init__(self, reader: OrderRowReader, source: Source, findings: Findings) -> None:
        self._reader, self._findings, self._default_store = reader, findings, source.store_id
        self._zones = {store.id: ZoneInfo(store.timezone) for store in stores_by_id().values()}

    def group(self, rows: Iterable[Row]) -> Iterator[GroupedOrder]:
        """Returns one order for each store that has this number."""
        orders: dict[int, GroupedOrder] = {}
        order = None
        for row, values in rows:
            if not order or "store" in values or _differs(order, values, "email"):
                store_id = values.get("store", self._default_store)
                order = orders.setdefault(store_id, GroupedOrder(store_id, row))
            self._add(order, row, values)
        return iter(orders.values())

    def describe(self, order: GroupedOrder) -> dict[str, Any]:
        """Returns the order as the fields of a `PastOrder`."""
        facts = order.facts
        if "email" not in facts:
            self._findings.remark(translatable("The order has no email address."), order.first_row)
        snapshot = {
            "id": facts.get("id", facts["order"]),
            "number": facts["order"],
            "locale": facts.get("locale"),
            "currency": facts.get("currency"),
            "total": self._total(order),
            "country": facts.get("country", facts.get("billing_country")),
            "placed_at": self._placed_at(order),
            "customer": customer_of(facts),
            "lines": [self._line(position, *row) for position, row in enumerate(order.rows, start=1)],
        }
        return {
            "view": snapshot,
            "store_id": order.store_id,
            "closed_by": self._closed_by(order),
            "has_id": "id" in facts,
            "row": order.first_row,
        }

    def _closed_by(self, order: GroupedOrder) -> EventType | None:
        if "cancelled" in order.facts:
            return EventType.CANCELLED
        if order.facts.get("payment", "").lower() == "refunded":
            return EventType.REFUNDED
        statuses = {status_key(values["status"]) for _, values in order.rows if "status" in values}
        if statuses - STATUSES.keys():
            message = translatable("The order's status is not a known one, so the order counts as sold.")
            self._findings.remark(message, order.fact_rows["status"])
        if len(endings := {STATUSES.get(status) for status in statuses}) > 1:
            message = translatable("The order's rows differ in their status. It counts as sold if one of them does.")
            self._findings.remark(message, order.fact_rows["status"])
        return None if None in endings else min(filter(None, endings), default=None)

    def _add(self, order: GroupedOrder, row: int, values: dict[str, Any]) -> None:
        for name in ("email", "id"):
            if _differs(order, values, name):
                message = translatable("Row %(other)s has the same order number, but another value in this column.")
                self._findings.refuse(Unreadable(message, other=order.fact_rows[name]), row, name, values[name])
        if any(values[name] != order.facts[name] for name in {"order", "date"} & values.keys() & order.facts.keys()):
            message = translatable("The row joins an earlier row's order, though its date or the # before it differs.")
            self._findings.remark(message, row)
        if len(order.rows) == MAX_LINES:
            message = translatable("The order has more lines than the limit of %(limit)s.")
            self._findings.refuse(Unreadable(message, limit=MAX_LINES), row, "order", values["order"])
        if len(order.rows) <= MAX_LINES:
            order.rows.append((row, values))
        for name in values.keys() - order.facts.keys():
            order.facts[name], order.fact_rows[name] = values[name], row

    def _line(self, position: int, row: int, values: dict[str, Any]) -> dict[str, Any]:
        if "sku" not in values:
            self._findings.remark(translatable("The line has no SKU, so no rule can match it."), row)
        return {
            "id": f"file-{position}",  # cannot equal a line id of the shop, which a shipment might name
            "sku": values.get("sku"),
            "name": values.get("name", ""),
            "qty": self._number(row, values, "qty") or "1",
            "price": self._number(row, values, "price"),
            "product_id": values.get("product_id"),
            "attributes": {name: values[name] for name in ("lot", "serial") if name in values},
        }

    def _total(self, order: GroupedOrder) -> str | None:
        """Rows with different totals give those of their lines, and not the order's."""
        totals = {self._reader.totals.read(values["total"]) for _, values in order.rows if "total" in values}
        if len(totals) > 1 or None in totals:
            self._findings.remark(UNREADABLE_TOTAL, order.fact_rows["total"])
            return None
        return next((_plain(total) for total in totals if total is not None), None)

    def _number(self, row: int, values: dict[str, Any], name: str) -> str | None:
        if name not in values:
            return None
        if (number := self._reader.numbers.read(values[name])) is None:
            message = translatable("This could be thousands or decimals. Write it like 1250 or like 1.25.")
            self._findings.refuse(Unreadable(message), row, name, values[name])
            return None
        return _plain(number)

    def _placed_at(self, order: GroupedOrder) -> str | None:
        if (cell := order.facts.get("date")) is None:
            if "date" in self._findings.columns:
                self._findings.remark(translatable("The order has no date, so it gets today's date."), order.first_row)
            return None
        moment: datetime | None = self._reader.dates.read(cell)
        if moment:
            moment = moment if moment.tzinfo else moment.replace(tzinfo=self._zones[order.store_id])
            if moment > clock.now() + timedelta(days=1):  # a day allows for a wrong time zone
                self._findings.remark(translatable("The order's date is in the future."), order.fact_rows["date"])
            return moment.isoformat()
        if not self._findings.asks_date_order:
            self._findings.asks_date_order = True
            message = translatable("This date is ambiguous: no row tells whether the day or the month comes first.")
            self._findings.refuse(Unreadable(message), order.fact_rows["date"], "date", cell)
        return None


def _plain(number: Decimal) -> str:
    return f"{number if number.adjusted() > -10 else 0:f}"


def _differs(order: GroupedOrder, values: dict[str, Any], name: str) -> bool:
    return name in values and name in order.facts and values[name].lower() != order.facts[name].lower()
