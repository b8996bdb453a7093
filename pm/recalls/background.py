"""A recall's background task."""

import time

from pm.recalls import counting, reminders


def due() -> list[int]:
    return sorted({*counting.behind(), *reminders.being_queued()})


def step(recall_id: int, seconds: float = 1) -> None:
    end = time.monotonic() + seconds
    while reminders.queue_step(recall_id) and time.monotonic() < end:
        pass
    counting.catch_up(recall_id, end - time.monotonic())
