"""Counts and queues mailings."""

from pm.mailings.queueing import scan_for, unfinished


def due() -> list[int]:
    return unfinished()


def step(row_id: int) -> None:
    scan_for(row_id, seconds=1)
