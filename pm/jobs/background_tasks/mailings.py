"""Counts and queues mailings."""

from pm.mailings.queueing import unfinished, walk_for


def due() -> list[int]:
    return unfinished()


def step(row_id: int) -> None:
    walk_for(row_id, seconds=1)
