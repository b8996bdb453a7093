"""Whether a bounce shows that the mailbox is gone. In doubt it does not, since that suppresses the address."""

import re

from pm.feedback.messages.parts import ADDRESS
from pm.feedback.relays.common import checked_against
from pm.outbox.delivery.report import ReportKind

# RFC 3463: no such mailbox, no such domain, a malformed address, moved, a domain without mail, disabled, no route.
_GONE_CODE = re.compile(r"(?<![\d.])5\.(1\.(1|2|3|6|10)|2\.1|4\.4)(?!\.?\d)")
_GONE_WORDS = re.compile(
    r"(unknown|no such|invalid) (user|recipient|mailbox)|unroute?able address|(not|n't) have a \S+ account"
    r"|(user|recipient|mailbox|account|address)( \S+){0,5} (unknown|not found|does not exist|doesn't exist)"
    r"|5\.5\.0 requested action not taken: mailbox unavailable|code nxdomain",
    re.IGNORECASE,
)
# Servers give those codes and words for these faults too.
_ANOTHER_FAULT = re.compile(
    r"sender|mail from|spam|\b(spf|dkim|dmarc|blocked)\b|(black|block) ?list|at a rate|too many|name server reply"
    r"|(?<![\w.:-])4[25]\d[ -]",
    re.IGNORECASE,
)


def kind_of_failure(words: str) -> ReportKind:
    """`words` has the status and the server's reply."""
    words = re.sub(ADDRESS, "…", words[:2000])  # an address may spell anything
    is_gone = (_GONE_CODE.search(words) or _GONE_WORDS.search(words)) and not _ANOTHER_FAULT.search(words)
    return checked_against(ReportKind.HARD_BOUNCE, words) if is_gone else ReportKind.SOFT_BOUNCE
