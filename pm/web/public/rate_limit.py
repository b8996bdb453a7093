"""Limits how often public pages are asked for. Each web process counts in its own memory, so a flood writes nothing."""

from collections import Counter
from collections.abc import Hashable
from threading import Lock
from time import monotonic

WINDOW_SECONDS = 60


class RateLimit:
    def __init__(self) -> None:
        self._lock = Lock()
        self.reset()

    def allows(self, key: Hashable, most: int) -> bool:
        """Counts one request."""
        with self._lock:
            if monotonic() - self._since >= WINDOW_SECONDS:
                self.reset()
            self._counts[key] += 1
            return self._counts[key] <= most

    def reset(self) -> None:
        self._since: float = monotonic()
        self._counts: Counter[Hashable] = Counter()


rate_limit = RateLimit()
