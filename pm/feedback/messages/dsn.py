"""Delivery status notifications (RFC 3464, and RFC 6533 for addresses outside ASCII)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from email.message import Message
from email.parser import HeaderParser

from pm.addresses import address_key
from pm.feedback.messages.causes import kind_of_failure
from pm.feedback.messages.parts import MAX_RECIPIENTS, Parts, addresses_in, field
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.models import Delivery


def read(parts: Parts) -> list[Report] | None:
    """None if there is no status part that names a recipient and an action."""
    status = parts.text("text/delivery-status", "text/global-delivery-status")
    blocks = (HeaderParser().parsestr(block.strip()) for block in re.split(r"\n[ \t]*\n", status))
    named = [block for block in blocks if field(block, "Action") and _recipients(block)][:MAX_RECIPIENTS]
    return [report for block in named for report in _reports(block, parts.token)] if named else None


def _reports(block: Message, token: str | None) -> Iterator[Report]:
    action, status = field(block, "Action").lower(), field(block, "Status")
    words = re.sub(r"^[\w-]+ ?; ?", "", field(block, "Diagnostic-Code"))
    if action.startswith(("fail", "expired")):
        kind = kind_of_failure(f"{status} {words}")
    elif action.startswith(("delayed", "delivered")):
        kind = ReportKind.DELAYED if action.startswith("delayed") else ReportKind.DELIVERED
    else:
        return  # relayed or expanded: passed on, and its fate is still open
    final, *original = _recipients(block)
    yield (report := Report(kind, final, words or status, token))
    # The address that we wrote to forwards its mail. It exists, and may have kept a copy or have other mailboxes.
    for address in original:
        if kind.delivery == Delivery.BOUNCED:
            yield Report(ReportKind.DELIVERED, address, token=token)
        yield replace(
            report, recipient=address, kind=ReportKind.SOFT_BOUNCE if kind == ReportKind.HARD_BOUNCE else kind
        )


def _recipients(block: Message) -> list[str]:
    """The final one, and then the original one if that is another."""
    fields = (field(block, name) for name in ("Final-Recipient", "Original-Recipient"))
    return list(dict.fromkeys(address_key(each) for text in fields for each in addresses_in(_unescaped(text))[:1]))


def _unescaped(text: str) -> str:
    return re.sub(r"\\x\{([0-9A-Fa-f]{2,5})\}", lambda found: chr(int(found[1], 16)), text)
