"""Complaints: the Abuse Reporting Format (RFC 5965), and Outlook.com's own form."""

import re
from email.parser import HeaderParser

from pm.feedback.messages.parts import Parts, addresses_in, field
from pm.outbox.delivery.report import Report, ReportKind

_OUTLOOK_RECIPIENT = "X-HmXmrOriginalRecipient"
_MASKED = re.compile(r"redacted|\*|^x{3,}@|^[0-9a-f]{32,}@", re.IGNORECASE)


def is_feedback(parts: Parts) -> bool:
    from_outlook = "complaint about message" in parts.header("Subject").lower() and _OUTLOOK_RECIPIENT in parts.returned
    return from_outlook or bool(parts.text("text/feedback-report"))


def read(parts: Parts) -> list[Report] | None:
    """None for a complaint that names nobody."""
    feedback = HeaderParser().parsestr(parts.text("text/feedback-report").lstrip())
    if parts.text("text/feedback-report") and not field(feedback, "Feedback-Type").lower().startswith("abuse"):
        return []  # such as a failed DMARC check, or “not spam”
    # To comes last: whoever got a blind copy complains about an email that is addressed to the buyer.
    for text in (field(feedback, "Original-Rcpt-To"), *(field(parts.returned, n) for n in (_OUTLOOK_RECIPIENT, "To"))):
        if named := [address for address in addresses_in(text) if not _MASKED.search(address)]:
            return [Report(ReportKind.COMPLAINED, address, token=parts.token) for address in named]
    return None
