"""What the shop, the buyers, the admin, the relay and the webhook's receiver did and saw."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

# The kinds of email. Each subject starts with one, and the order's number.
SHEET, FOLLOW_UP, RECALL, REMINDER = KINDS = ("sheet", "follow-up", "recall", "reminder")


class Key(NamedTuple):
    """Names an email. An id could not, since a restored database gives out its ids again."""

    kind: str
    order: str

    def __str__(self):
        return f"the {self.kind} of order {self.order}"


@dataclass
class Version:
    """Of an order."""

    address: str
    skus: frozenset[str]  # those that the sheet's rule matches
    acknowledged_at: float = math.inf


@dataclass
class Order:
    versions: list[Version]
    cancelled: bool = False


@dataclass
class Arrival:
    recipient: str
    skus: frozenset[str]
    token: str
    accepted_at: float  # its recipient; a change that was acknowledged before that must have reached the email


@dataclass
class Recall:
    rule_id: int
    orders: list[str]
    reminded: bool = False


@dataclass
class Round:
    faults: list
    first_email: int = 0  # its id
    sent_in_backup: set[int] | None = None  # ids, if the round ended with a restore

    @property
    def doubts_allowed(self):
        return sum(fault.doubts_allowed for fault in self.faults)

    def __str__(self):
        return " and ".join(map(str, self.faults))


@dataclass
class Evidence:
    rounds: list[Round] = field(default_factory=list)
    crashes: list[str] = field(default_factory=list)
    orders: dict[str, Order] = field(default_factory=dict)
    recalls: list[Recall] = field(default_factory=list)
    answers: dict[str, float] = field(default_factory=dict)  # by order, when it was acknowledged
    resends: Counter[Key] = field(default_factory=Counter)
    cancels: set[Key] = field(default_factory=set)
    arrivals: dict[Key, list[Arrival]] = field(default_factory=lambda: defaultdict(list))
    reports: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # SendGrid's events, by token
    posts: list[tuple[str, dict]] = field(default_factory=list)  # each webhook's id and body
