"""What a rule's conditions may know about an order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pm.matching.candidates import Candidate, Line, candidates


@dataclass(frozen=True)
class OrderFacts:
    store_id: int
    customer_group: str | None
    lines: Sequence[Line]
    shipped: Collection[str] | None = None  # the ids of a shipment's lines, to ask about that shipment alone
    total: str | None = None
    currency: str | None = None
    country: str | None = None
    region: str | None = None
    channel: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    email: str | None = None

    @cached_property
    def candidates(self) -> list[Candidate]:
        return candidates(self.lines, self.shipped)
