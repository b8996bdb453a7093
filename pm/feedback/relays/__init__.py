"""The relays whose webhooks are understood. Each is a module with the members of `Relay`."""

from collections.abc import Iterator
from typing import Any, Protocol

from pm.feedback.relays import brevo, mailgun, postmark, sendgrid, ses
from pm.feedback.relays.common import Confirmation
from pm.outbox.delivery.report import Report


class Relay(Protocol):
    NAME: str
    RETRY_STATUS: int  # the reply that makes it send a report again

    def read(self, event: Any) -> Iterator[Report | Confirmation]:
        """Yields nothing for an event of no interest, such as a click. Raises ValidationError for a malformed one."""


RELAYS: dict[str, Relay] = {"ses": ses, "postmark": postmark, "sendgrid": sendgrid, "mailgun": mailgun, "brevo": brevo}
