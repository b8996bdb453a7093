from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Topic(StrEnum):
    """The values are labels of a metric, so they stay as they are."""

    MAIL_SERVER = "mail_server"
    OUTAGE = "outage"
    RESTORE = "restore"
    WORKER = "worker"
    SENDER = "sender"
    PUBLIC_ADDRESS = "public_address"
    SWITCHED_OFF = "switched_off"
    TEST_MODE = "test_mode"
    MATCHING = "matching"
    SOURCE = "source"
    PACE = "pace"
    MAILING = "mailing"
    MAILBOX = "mailbox"
    WEBHOOK = "webhook"
    MOVED = "moved"


class Level(StrEnum):
    PROBLEM = "problem"  # mail does not go, or may be missed
    WARNING = "warning"  # may be intended, and is easy to overlook
    NOTE = "note"  # mail goes all the same


@dataclass(frozen=True)
class Finding:
    """In the reader's language, and without any buyer's data, since every user sees it."""

    topic: Topic
    level: Level
    words: str
    advice: str
    about: Mapping[str, Any] = field(default_factory=dict)  # names the one store, source or order concerned
