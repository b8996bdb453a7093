"""Which lines of an order can match at all."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol


class Line(Protocol):
    """An order line, stored or not."""

    id: str
    sku: str | None
    parent_id: str | None
    parent_sku: str | None
    name: str
    qty: float
    qty_cancelled: float
    qty_refunded: float
    price: str | None
    attributes: dict[str, str]
    unit_attributes: dict[str, list[str]]
    product_id: str | None
    brand: str | None
    categories: list[str]
    tags: list[str]


@dataclass(slots=True, eq=False)
class Candidate:
    line: Line
    parent: "Candidate | None"  # the nearest candidate above this one
    top_level: bool
    children: list["Candidate"] = field(default_factory=list)

    def family(self) -> Iterator["Candidate"]:
        """This candidate and all below it."""
        stack = [self]
        while stack:
            yield (member := stack.pop())
            stack.extend(reversed(member.children))

    def family_skus(self) -> list[str]:
        return skus_of(member.line for member in self.family())


def skus_of(lines: Iterable[Line]) -> list[str]:
    """With those of their parents in the catalogue."""
    return list(dict.fromkeys(sku for line in lines for sku in (line.sku, line.parent_sku) if sku))


def remaining_qty(line: Line) -> float:
    return max(0.0, round(line.qty - line.qty_cancelled - line.qty_refunded, 6))


def candidates(lines: Sequence[Line], shipped: Collection[str] | None = None) -> list[Candidate]:
    """Returns the lines that are not cancelled or refunded, parents first.

    With a shipment's line ids, returns only those lines and their children.
    """
    known = {line.id for line in lines}
    children: dict[str | None, list[Line]] = defaultdict(list)
    for line in reversed(lines):
        children[line.parent_id if line.parent_id in known else None].append(line)

    found = []
    stack: list[tuple[Line, Candidate | None]] = [(line, None) for line in children[None]]
    while stack:
        line, parent = stack.pop()
        if not remaining_qty(line):
            continue
        candidate = None
        if shipped is None or parent or line.id in shipped:
            found.append(candidate := Candidate(line, parent, top_level=line.parent_id not in known))
            if parent:
                parent.children.append(candidate)
        stack.extend((child, candidate) for child in children.get(line.id, ()))
    return found


def live_line_ids(lines: Sequence[Line]) -> set[str]:
    return {candidate.line.id for candidate in candidates(lines)}
