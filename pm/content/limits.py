"""How large a template, its output and the values in between may be, and how long it may take."""

import time
from decimal import Decimal
from typing import TypeVar

from liquid.exceptions import ResourceLimitError

MAX_SOURCE_BYTES = 256 * 1024
MAX_OUTPUT_BYTES = 2 * 1024 * 1024
MAX_RANGE = 10_000

T = TypeVar("T")


def past_limit(what: str) -> ResourceLimitError:
    return ResourceLimitError(f"past the limit of {what}", token=None)


class TimeLimit:
    """Only this thread's own time counts, so that a busy host fails no template."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._unwatched_until = time.monotonic() + 0.02  # the thread's clock is a system call, which most never need
        self._deadline = 0.0

    def check(self) -> None:
        if time.monotonic() > self._unwatched_until:
            self._deadline = self._deadline or time.thread_time() + self._seconds
            if time.thread_time() > self._deadline:
                raise past_limit(f"{self._seconds} seconds of rendering")


def check_length(characters: int) -> None:
    if characters > MAX_OUTPUT_BYTES:
        raise past_limit("2 MB of output")


def check_count(members: int) -> None:
    if members > MAX_RANGE:
        raise past_limit(f"{MAX_RANGE:,} in a range or list")


def within_limits(value: T) -> T:
    if isinstance(value, str):
        check_length(len(value))
    elif isinstance(value, list):
        check_count(len(value))
    elif (isinstance(value, int) and value.bit_length() > 1024) or (
        isinstance(value, Decimal) and value.adjusted() > 300
    ):
        raise past_limit("300 digits in a number")
    return value
