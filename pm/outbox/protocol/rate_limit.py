"""How many emails may be taken: `batch_size` in any minute over all workers, and four fifths of it by mailings."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import Model, connection
from pm.stores.settings import settings

WINDOW = timedelta(minutes=1)


class RateLimitEntry(Model):
    """How much of the rate limit one claim used. Kept for a minute."""

    __tablename__ = "pace"

    token: Mapped[str] = mapped_column(primary_key=True)
    bulk: Mapped[bool] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    taken: Mapped[int]


@dataclass
class Allowance:
    total: int
    bulk: int

    @classmethod
    def whole(cls) -> "Allowance":
        batch_size = settings().batch_size
        return cls(batch_size, math.ceil(batch_size * 4 / 5))

    def take(self, count: int, bulk: bool) -> None:
        self.total -= count
        self.bulk -= count * bulk

    def left_for(self, bulk: bool) -> int:
        return max(0, min(self.total, self.bulk) if bulk else self.total)


def allowance_at(now: datetime) -> Allowance:
    allowance = Allowance.whole()
    used = (
        select(func.sum(RateLimitEntry.taken), RateLimitEntry.bulk)
        .where(RateLimitEntry.at > now - WINDOW)
        .group_by(RateLimitEntry.bulk)
    )
    for taken, bulk in connection().execute(used):
        allowance.take(taken, bulk)
    return allowance


def spend(token: str, bulk_flags: Iterable[bool], now: datetime) -> None:
    connection().execute(delete(RateLimitEntry).where(RateLimitEntry.at <= now - WINDOW))
    rows = [{"token": token, "bulk": bulk, "taken": taken, "at": now} for bulk, taken in Counter(bulk_flags).items()]
    connection().execute(insert(RateLimitEntry), rows)


def refund(token: str, bulk: bool, count: int) -> None:
    connection().execute(
        update(RateLimitEntry).filter_by(token=token, bulk=bulk).values(taken=RateLimitEntry.taken - count)
    )
