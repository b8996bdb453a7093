"""What later reports change about a stored shipment: its tracking, its lots, and the lines that it holds."""

from datetime import datetime
from typing import Any

from pm.orders.record import EventRecord, OrderRecord
from pm.orders.units import merged, shares_with_attributes, values_in


def correct_tracking(shipment: EventRecord, tracking: list[Any], at: datetime | None) -> bool:
    """Keeps the newest tracking, and returns whether the shipment has changed."""
    if not (details := shipment.details):
        return False
    current, earlier = details.get("tracking", []), details.get("earlier_tracking", [])
    known_at = datetime.fromisoformat(details["changed_at"]) if details.get("changed_at") else None
    if at and known_at and at != known_at:
        is_newer = at > known_at
    else:
        # The times do not tell, so a report is a late one if we had its numbers before, or have more of them now.
        is_newer = tracking not in earlier and tracking != current[: len(tracking)]
    if is_newer:
        earlier = earlier if current in (tracking, []) else [*earlier, current][-10:]
        changed_at = at.isoformat() if at else details.get("changed_at")
        shipment.details = details | {"tracking": tracking, "earlier_tracking": earlier, "changed_at": changed_at}
    return is_newer


def add_attributes(record: OrderRecord, shipment: EventRecord, reported: dict[str, Any]) -> bool:
    """A warehouse may name lots only in a later report. None is taken away, since that report may come first."""
    if not (details := shipment.details) or not (added := shares_with_attributes(reported)):
        return False
    stored = details.get("lines")
    if stored is None:
        stored = [{"line_id": line.id, "qty": None} for line in record.lines if not record.loaded]
    shares = [dict(share) for share in stored]
    by_line = {share["line_id"]: share for share in shares if share["qty"] != 0}
    for new in added:
        if new not in stored and (share := by_line.get(new["line_id"])):
            both = merged(values_in(share.get("attributes", {})), values_in(new["attributes"]))
            share["attributes"] = {name: "\n".join(values) for name, values in both.items()}
    if shares != stored:
        shipment.details = details | {"lines": shares}
    return shares != stored


def keep_added_lines_out(record: OrderRecord, line_ids: list[str], at: datetime | None) -> None:
    """A shipment of the whole order holds only the lines that the order had before this snapshot: `line_ids`."""
    if {line.id for line in record.lines} <= set(line_ids):
        return
    for shipment in record.shipments:
        details = shipment.details or {"id": shipment.ref, "tracking": []}
        snapshot_is_older = at and shipment.occurred_at and at <= shipment.occurred_at
        if shipment.applied_at and details.get("lines") is None and not snapshot_is_older:
            shipment.details = details | {"lines": [{"line_id": id, "qty": None} for id in line_ids]}
            record.put(shipment)
