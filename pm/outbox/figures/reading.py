"""Sums of the rules' figures."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import func, select

from pm.extensions.database import connection
from pm.outbox.figures.models import Figure, RuleCount

Figures = Counter[Figure]
_SUMS = [func.sum(getattr(RuleCount, figure)) for figure in Figure]


def figures_by_rule(since: datetime) -> dict[int, Figures]:
    # `+ 0` keeps the planner on the index of times. That of the rules holds their whole past.
    rule_id = (RuleCount.rule_id + 0).label("rule")
    query = select(rule_id, *_SUMS).where(RuleCount.start >= since).group_by(rule_id)
    return {id: _named(sums) for id, *sums in connection().execute(query)}


def figures_over_time(rule_id: int, starts: Sequence[datetime]) -> list[Figures]:
    """For each period, which runs from its start to the next. The last has no end."""
    query = select(RuleCount.start, *_SUMS).where(RuleCount.rule_id == rule_id, RuleCount.start >= starts[0])
    periods: list[Figures] = [Counter() for _ in starts]
    for start, *sums in connection().execute(query.group_by(RuleCount.start)):
        periods[bisect_right(starts, start) - 1].update(_named(sums))
    return periods


def _named(sums: Sequence[int]) -> Figures:
    return Counter(dict(zip(Figure, sums, strict=True)))
