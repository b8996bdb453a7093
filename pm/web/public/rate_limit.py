"""Limits how often public pages are asked for. Each web process counts in its own memory, so a flood writes nothing."""

from collections import Counter
from collections.abc import Hashable
from threading import Lock
from time import monotonic
from weakref import WeakKeyDictionary

from flask import Response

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


class RunningDownloads:
    """Each keeps a thread of the web server until it ends, so some must be left for orders."""

    def __init__(self, most: int, most_for_one_key: int) -> None:
        self._lock, self._most, self._most_for_one_key = Lock(), most, most_for_one_key
        self._keys: WeakKeyDictionary[Response, Hashable] = WeakKeyDictionary()

    def admits(self, response: Response, key: Hashable) -> bool:
        with self._lock:
            if len(self._keys) >= self._most or [*self._keys.values()].count(key) >= self._most_for_one_key:
                return False
            self._keys[response] = key
        response.call_on_close(lambda: self._end(response))
        return True

    def _end(self, response: Response) -> None:
        with self._lock:
            self._keys.pop(response, None)


rate_limit = RateLimit()
