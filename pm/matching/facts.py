"""What a rule's conditions may know about an order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from pm.matching.candidates import Candidate, Line, candidates


@dataclass(frozen=True)
class OrderFacts:
    store_id: int
    customer_group: str | None
    lines: Sequence[Line]
    shipped: Collection[str] | None = None  # the ids of a shipment's lines, to ask about that shipment alone

    @cached_property
    def candidates(self) -> list[Candidate]:
        return candidates(self.lines, self.shipped)
