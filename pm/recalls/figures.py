"""A recall's figures. Each change is booked on the day that it is learnt, so a past month never changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import func, select

from pm import clock
from pm.extensions.database import connection, upsert
from pm.recalls.models import BY_EMAIL, Reach, RecallBuyer, RecallDay

MAIN = ("affected", "told", "delivered", "answered", "corrected")
CHOSE = "chose:"  # and the choice
FIELDS = ("recall", "month", "figure", "buyers", "units", "buyers_in_month", "units_in_month", "final")

Shares = Counter[tuple[str, str]]  # by figure, and "buyers" or "units"


class Amount(NamedTuple):
    buyers: int = 0
    units: int = 0


def shares_of(buyer: RecallBuyer) -> Shares:
    """What one buyer adds to the figures."""
    holds = {
        "affected": True,
        "told": buyer.is_told,
        "delivered": buyer.reach == Reach.DELIVERED,
        "answered": buyer.choice,
        "told_by_post": buyer.posted_at and buyer.reach not in BY_EMAIL,
        "reminded": buyer.reminders,
        f"{CHOSE}{buyer.choice}": buyer.choice,
    }
    shares = Shares({("corrected", "buyers"): int(buyer.is_corrected), ("corrected", "units"): buyer.units_corrected})
    for figure in filter(holds.get, holds):
        shares[figure, "buyers"], shares[figure, "units"] = 1, buyer.units
    return shares


def book(recall_id: int, change: Shares) -> None:
    if not (figures := sorted({figure for (figure, _), amount in change.items() if amount})):
        return
    today = clock.now().date()
    latest = connection().scalar(select(func.max(RecallDay.day)).filter_by(recall_id=recall_id))
    key = {"recall_id": recall_id, "day": max(today, latest or today)}  # a host's clock may be behind
    insert = upsert(RecallDay)
    sums = {name: getattr(RecallDay, name) + insert.excluded[name] for name in Amount._fields}
    rows = [key | {"figure": each} | {name: change[each, name] for name in Amount._fields} for each in figures]
    connection().execute(insert.on_conflict_do_update(index_elements=[*key, "figure"], set_=sums), rows)


class Figures:
    """Read from the days alone, so their cost does not grow with the buyers."""

    def __init__(self, recall_id: int) -> None:
        self._rows = connection().execute(select(RecallDay).filter_by(recall_id=recall_id)).all()
        days = [clock.now().date(), *(row.day for row in self._rows)]
        self.days = [min(days) + timedelta(days=each) for each in range((max(days) - min(days)).days + 1)]
        self.months = sorted({day.replace(day=1) for day in self.days})

    def totals(self, until: date = date.max) -> dict[str, Amount]:
        """Up to that day, and without it. The main figures come first, and the others if they were ever booked."""
        totals = defaultdict(Amount, dict.fromkeys(MAIN, Amount()))
        for row in sorted((row for row in self._rows if row.day < until), key=lambda row: row.figure):
            totals[row.figure] = Amount(totals[row.figure].buyers + row.buyers, totals[row.figure].units + row.units)
        return totals

    def running(self, figure: str, measure: str) -> list[int]:
        """The total at the end of each of `days`."""
        changes = {row.day: getattr(row, measure) for row in self._rows if row.figure == figure}
        return list(accumulate(changes.get(day, 0) for day in self.days))

    def month_rows(self, name: str, month: date) -> Iterator[Sequence[object]]:
        """With the columns of FIELDS."""
        before, is_final = self.totals(month), month_after(month) <= clock.now().date()
        for figure, total in self.totals(month_after(month)).items():
            change = (total.buyers - before[figure].buyers, total.units - before[figure].units)
            yield (name, f"{month:%Y-%m}", figure, *total, *change, "yes" if is_final else "no")


def month_after(month: date) -> date:
    return (month + timedelta(days=31)).replace(day=1)
