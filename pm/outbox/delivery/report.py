"""A delivery report, in the one form that every relay's webhook and every bounce message is read into."""

from dataclasses import dataclass
from enum import StrEnum

from pm.outbox.models import Delivery


class ReportKind(StrEnum):
    """From the lowest to the highest. An attempt's highest report decides, so their order of arrival does not."""

    DELAYED = "delayed"  # the relay is still trying
    DELIVERED = "delivered"
    SOFT_BOUNCE = "soft_bounce"  # it gave up, but the address may be good: a full mailbox, a policy, a time-out
    HARD_BOUNCE = "hard_bounce"  # the mailbox does not exist
    COMPLAINED = "complained"

    @property
    def delivery(self) -> Delivery:
        return Delivery.BOUNCED if self in (self.SOFT_BOUNCE, self.HARD_BOUNCE) else Delivery(self)


@dataclass(frozen=True)
class Report:
    """It counts only if its token or its relay's id is an attempt's, and its recipient is that attempt's buyer."""

    kind: ReportKind
    recipient: str
    reply: str = ""  # the receiving server's own words
    token: str | None = None  # as `find_token` returns it
    relay_id: str | None = None  # may be guessable, so only for reports that came with the secret
