"""One order in memory: its newest snapshot and its events. The order in which they arrived makes no difference."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pm.orders.models import EventOutcome, EventType, OrderState
from pm.orders.schema import Customer, Line, OrderSnapshot
from pm.orders.sold_as import with_sold_skus
from pm.orders.units import Values, merged, shares_with_attributes, with_units

_CLOSING = {
    EventType.REPLACED: OrderState.REPLACED,
    EventType.CANCELLED: OrderState.CANCELLED,
    EventType.REFUNDED: OrderState.REFUNDED,
}


@dataclass
class EventRecord:
    type: str
    ref: str
    received_at: datetime
    outcome: str = EventOutcome.WAITING
    details: dict[str, Any] | None = None
    error: str | None = None
    occurred_at: datetime | None = None
    applied_at: datetime | None = None


@dataclass
class OrderRecord:
    source_id: int
    external_id: str
    id: int = 0  # until it is saved
    snapshot: OrderSnapshot | None = None
    snapshot_at: datetime | None = None
    store_id: int = 0
    loaded: bool = False
    imported_units: dict[str, Values] = field(default_factory=dict)  # by folded SKU
    events: dict[tuple[str, str], EventRecord] = field(default_factory=dict)
    unsaved: bool = False
    unsaved_events: set[tuple[str, str]] = field(default_factory=set)

    @property
    def state(self) -> OrderState:
        for type, state in _CLOSING.items():
            if (event := self.events.get((type, ""))) and event.outcome != EventOutcome.WITHDRAWN:
                return state
        return OrderState.OPEN

    @property
    def shipments(self) -> list[EventRecord]:
        return [event for event in self.events.values() if event.type == EventType.SHIPPED]

    @property
    def erased(self) -> bool:
        return (EventType.ERASED, "") in self.events

    @property
    def lines(self) -> list[Line]:
        """The snapshot's lines, with the refunds, lots and serial numbers that were reported apart from it."""
        lines = (self.snapshot and self.snapshot.lines) or []
        refunded: Counter[str] = Counter()
        shipped = []
        for _, event in sorted(self.events.items()):
            if event.type == EventType.SHIPPED and event.outcome != EventOutcome.WITHDRAWN:
                shipped += shares_with_attributes(event.details)
            elif event.type == EventType.LINES_REFUNDED and event.details:
                for share in event.details["lines"]:
                    refunded[share["line_id"]] += share["qty"] or 0
        return [
            line.model_copy(update={"qty_refunded": refunded[line.id]})
            if refunded.get(line.id, 0) > line.qty_refunded
            else line
            for line in with_units(lines, shipped, self.imported_units)
        ]

    def add_units(self, sku_key: str, values: Values, replaced: Collection[str] = ()) -> None:
        """Adds a file's lots and serial numbers to the lines with this SKU. `replaced` attributes start anew."""
        known = self.imported_units.get(sku_key, {})
        kept = {name: earlier for name, earlier in known.items() if name not in replaced}
        if (both := merged(kept, values)) != known:
            self.imported_units[sku_key], self.unsaved = both, True

    def update(self, snapshot: OrderSnapshot, at: datetime | None, store_id: int) -> bool:
        """Stores the snapshot, unless we have a newer one. If their times are equal, the later arrival wins."""
        if self.snapshot_at and (at is None or at < self.snapshot_at):
            filled = self.snapshot and with_sold_skus(self.snapshot, snapshot, only_missing=True)
            if filled != self.snapshot:
                self.snapshot, self.unsaved = filled, True
            return False
        if self.snapshot:
            snapshot = with_sold_skus(snapshot, self.snapshot)
        if self.snapshot and not snapshot.placed_at:
            snapshot = snapshot.model_copy(update={"placed_at": self.snapshot.placed_at})
        self.snapshot, self.snapshot_at, self.store_id, self.loaded, self.unsaved = snapshot, at, store_id, False, True
        if self.erased:
            self._erase_buyer()
        return True

    def put(self, event: EventRecord) -> None:
        """Adds an event, or notes that it has changed."""
        key = (event.type, event.ref)
        if self.erased:
            event.details, event.error = event.details and _anonymous(event.details), None
        self.events[key] = event
        self.unsaved_events.add(key)
        changes_order = event.type in _CLOSING or event.type in (EventType.LINES_REFUNDED, EventType.ERASED)
        if self.snapshot and (changes_order or shares_with_attributes(event.details)):
            self.unsaved = True

    def withdraw(self, event: EventRecord, at: datetime) -> None:
        """The event stays on record, so that a late repeat of it is known for one."""
        event.outcome, event.applied_at = EventOutcome.WITHDRAWN, event.applied_at or at
        self.put(event)

    def note(self, type: EventType, at: datetime) -> None:
        """Adds an event that no shop reported, such as an erasure, unless the order has it already."""
        if (type, "") not in self.events:
            self.put(EventRecord(type, "", at, EventOutcome.COUNTED, applied_at=at))

    def erase(self, at: datetime) -> None:
        self.note(EventType.ERASED, at)
        self._erase_buyer()
        for event in list(self.events.values()):
            self.put(event)

    def _erase_buyer(self) -> None:
        self.imported_units = {}
        if self.snapshot:
            lines = [line.model_copy(update={"attributes": {}}) for line in self.snapshot.lines or ()]
            self.snapshot = self.snapshot.model_copy(update={"customer": Customer(), "attributes": {}, "lines": lines})


def _anonymous(details: dict[str, Any]) -> dict[str, Any]:
    """A tracking number reveals the buyer's postal address, and a serial number may be registered in their name."""
    if any(share.get("attributes") for share in details.get("lines") or ()):
        details = details | {"lines": [share | {"attributes": {}} for share in details["lines"]]}
    return details | {"tracking": [], "earlier_tracking": []} if "tracking" in details else details
