"""The geometry of a stacked bar chart. `ui.bar_chart` draws it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

_BAR_SHARE = 0.7
_LINES = 4
_LABELS = 5  # as many as fit a phone


class Series(NamedTuple):
    label: str
    values: Sequence[int]
    tone: str = "primary"  # or success, danger, warning, secondary
    urls: Sequence[str] = ()  # of the rows that each value counts
    total_url: str | None = None


class Bar(NamedTuple):
    """Measures are percentages of the plot, from its top left."""

    label: str
    series: Series
    value: int
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class BarChart:
    labels: Sequence[str]
    series: Sequence[Series]
    is_running: bool = False  # each value is a total so far

    def total(self, series: Series) -> int:
        return series.values[-1] if self.is_running else sum(series.values)

    @cached_property
    def top(self) -> int:
        """The least round number that holds the tallest stack."""
        tallest = max(map(sum, zip(*(each.values for each in self.series), strict=True)), default=0)
        tops = (_LINES * step * int(10**power) for power in count() for step in (1, 2, 3, 5))
        return next(top for top in tops if top >= tallest)

    def lines(self) -> list[tuple[int, float]]:
        return [(self.top * line // _LINES, 100 - 100 * line / _LINES) for line in range(_LINES + 1)]

    def ticks(self) -> list[tuple[str, float]]:
        every = len(self.labels) // _LABELS + 1
        places = range(every // 2, len(self.labels), every)
        return [(self.labels[place], round((place + 0.5) * 100 / len(self.labels), 2)) for place in places]

    def bars(self) -> Iterator[Bar]:
        for place, label in enumerate(self.labels):
            slot, y = 100 / len(self.labels), 100.0
            for series in self.series:
                if value := series.values[place]:
                    y -= (height := 100 * value / self.top)
                    measures = (place + (1 - _BAR_SHARE) / 2) * slot, y, slot * _BAR_SHARE, height
                    yield Bar(label, series, value, *(round(each, 2) for each in measures))
