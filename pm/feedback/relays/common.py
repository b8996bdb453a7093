"""What the relays' modules share."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from pm.outbox.delivery.report import ReportKind

_STATUS = re.compile(r"(?<![\d.])[45]\.\d{1,3}\.\d{1,3}(?!\.?\d)")
# A passing fault, the sender's address, a full mailbox, the size or the content, the route, the protocol, a policy.
_NOT_THE_MAILBOX = re.compile(r"4\..*|5\.1\.[78]|5\.2\.[23]|5\.[367]\..*|5\.4\.[67]|5\.5\.[1-9]")
_FULL = re.compile(r"mailbox (is )?full|over ?quota|quota exceeded|out of storage", re.IGNORECASE)


class Payload(BaseModel):
    """Unknown fields are ignored, and null counts as left out."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


@dataclass(frozen=True)
class Confirmation:
    """A link that the admin must open before the relay sends reports. It is never fetched."""

    url: str


def checked_against(kind: ReportKind, *replies: str) -> ReportKind:
    """Relays call many refusals permanent. The address is kept where the server's own words blame something else."""
    words = " ".join(replies)
    blames_another = _FULL.search(words) or any(map(_NOT_THE_MAILBOX.fullmatch, _STATUS.findall(words)))
    return ReportKind.SOFT_BOUNCE if kind == ReportKind.HARD_BOUNCE and blames_another else kind
