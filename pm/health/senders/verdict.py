from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    OK = "ok"
    FAULTY = "faulty"
    UNKNOWN = "unknown"


class Record(NamedTuple):
    """A TXT record."""

    name: str
    value: str


class Verdict(NamedTuple):
    state: State
    words: str
    to_publish: Record | None = None
