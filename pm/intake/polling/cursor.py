"""Where a poll stands.

A round lists, for each topic, the records that changed since one fixed time, in the order of their ids. A record that
changes meanwhile keeps its place, and the next round, which starts from when this one began, sees it again.
Shopify lists by the time of the change instead, and gives a position of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel

# A change bears the time at which its transaction wrote it, and shows only once that has committed.
OVERLAP = timedelta(minutes=10)
PAGE_SIZE = 50


@dataclass(frozen=True)
class Entry:
    id: int
    changed: str  # in the shop's own spelling


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]  # those after the cursor
    has_more: bool
    at: datetime
    passed: int = 0  # how many of the round's records lie before the entries
    position: str | None = None  # the platform's own, past the last entry
    records: Mapping[int, Any] = field(default_factory=dict)  # by id, where they came with the listing


class Cursor(BaseModel):
    since: datetime | None = None  # None for all of history
    round_began: datetime | None = None
    topic: int = 0
    after_id: int = 0
    passed: int = 0
    position: str | None = None
    size: int = PAGE_SIZE  # smaller while closing in on a record that the shop cannot give

    def past(self, listing: Listing, taken: list[Entry]) -> "Cursor":
        began = self.round_began or listing.at
        if not listing.has_more and len(taken) == len(listing.entries):
            return Cursor(since=self.since, round_began=began, topic=self.topic + 1)
        return Cursor(
            since=self.since,
            round_began=began,
            topic=self.topic,
            after_id=taken[-1].id if taken else self.after_id,
            passed=listing.passed + len(taken),
            position=listing.position,
            size=min(PAGE_SIZE, self.size * 2),
        )

    def next_round(self) -> "Cursor":
        return Cursor(since=self.round_began and self.round_began - OVERLAP)
