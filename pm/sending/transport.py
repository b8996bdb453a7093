"""What `SmtpTransport.send` takes, returns and raises."""

from collections.abc import Sequence
from dataclasses import dataclass

from pm.extensions.reason import Reason, ReasonError


@dataclass(frozen=True)
class Envelope:
    sender: str
    recipient: str
    blind_copies: Sequence[str] = ()


@dataclass(frozen=True)
class Accepted:
    reply: str
    refused_copies: dict[str, str]  # the reason by address


class NotSent(ReasonError):
    """The message has certainly not been delivered."""


class Unreachable(NotSent):
    """The server could not be reached or logged in to, which says nothing about the message."""


class Undeliverable(NotSent):
    """Trying again cannot help."""


class MailboxRefused(Undeliverable):
    pass


class TooLarge(Undeliverable):
    def __init__(self, reason: Reason, excess: int | None = None) -> None:
        super().__init__(reason)
        self.excess = excess  # the bytes above the limit that the server states


class Withdrawn(Exception):
    """Raised by `before_hand_off`, to stop the message before any of it is sent."""


class InDoubt(ReasonError):
    """The server may have the message."""
