"""Counts in the transaction that makes the change. It only inserts, so no sender or webhook waits for another's row."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, select, text

from pm.extensions.bulk import insert_rows
from pm.extensions.database import connection
from pm.extensions.paging import ids_to_change, in_chunks
from pm.outbox.figures.models import Figure, RuleCount
from pm.outbox.history.pruned_totals import quarter_of


class Count(NamedTuple):
    rule_id: int
    figure: Figure
    at: datetime
    change: int = 1


def add_counts(counts: Iterable[Count], merged: bool = False) -> None:
    """One statement, or none if there is nothing to count."""
    if rows := count_rows(counts, merged):
        insert_rows(RuleCount, rows)


def count_rows(counts: Iterable[Count], merged: bool = False) -> list[dict[str, Any]]:
    sums: dict[tuple[int, datetime], Counter[Figure]] = defaultdict(Counter)
    for each in counts:
        sums[each.rule_id, quarter_of(each.at)][each.figure] += each.change
    return [
        {"rule_id": rule_id, "start": start, "merged": merged, **{figure.value: counted[figure] for figure in Figure}}
        for (rule_id, start), counted in sums.items()
        if any(counted.values())
    ]


def merge_counts() -> None:
    """Replaces the new rows by their sums for each rule and quarter of an hour. Commits after each chunk."""
    for ids in ids_to_change(in_chunks(select(RuleCount.id).where(text("NOT merged")), RuleCount.id)):
        _merge(ids)


def _merge(ids: Sequence[int]) -> None:
    rows = connection().execute(delete(RuleCount).where(RuleCount.id.in_(ids)).returning(RuleCount)).all()
    counts = (Count(row.rule_id, figure, row.start, getattr(row, figure)) for row in rows for figure in Figure)
    add_counts(counts, merged=True)
