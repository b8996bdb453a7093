"""Bounces that are only text, as Exim, qmail and others write them: a line with the address, and then the reason."""

import re
from collections import defaultdict

from pm.addresses import address_key
from pm.feedback.messages.causes import kind_of_failure
from pm.feedback.messages.parts import ADDRESS, MAX_RECIPIENTS, Parts, addresses_in
from pm.outbox.delivery.report import Report, ReportKind

_MAIL_SYSTEM = re.compile(r"(^|[\s<\"])(mailer-daemon|postmaster)($|[\s@>\"])|<>", re.IGNORECASE)
_RETURNED_EMAIL = re.compile(
    r"^(-+ ?(this is a copy|below this line)|(-+ )?original message|(received|return-path|message-id|from):)",
    re.IGNORECASE | re.MULTILINE,
)
_RECIPIENT = re.compile(rf"^[ \t]*[<\"]?({ADDRESS})[>\"]?(?:<mailto:\S*|:|[ \t]*$)", re.MULTILINE)
_REPLY = re.compile(r"(?<![\w.#])[45](\d\d[ -]|\.\d{1,3}\.\d{1,3}(?![.\d]))")
_DELAY = re.compile(
    r"\(delay\)|been delayed|not yet been delivered|warning message only|will be retried", re.IGNORECASE
)
_FAILURE = re.compile(
    r"undeliver|failure notice|permanent (error|failure)|delivery (has )?fail"
    r"|(not|n't) (be )?deliver|unable to deliver",
    re.IGNORECASE,
)


def is_from_a_mail_system(parts: Parts) -> bool:
    """A buyer's answer or out-of-office reply bears our token too, and may say anything."""
    is_report = "delivery-status" in parts.header("Content-Type").lower()
    return is_report or bool(parts.header("X-Failed-Recipients") or _MAIL_SYSTEM.search(parts.header("From")))


def read(parts: Parts) -> list[Report] | None:
    """None if it cannot be told what happened, or to whom."""
    notice = _RETURNED_EMAIL.split(parts.notice, maxsplit=1)[0]
    summary, failed = f"{parts.header('Subject')} {' '.join(notice.split())}", parts.header("X-Failed-Recipients")
    is_delay = bool(_DELAY.search(summary))
    if not (is_delay or failed or _FAILURE.search(summary) or _REPLY.search(summary)):
        return None
    reasons = _reasons(notice)
    recipients = [address_key(each) for each in addresses_in(failed)] or list(reasons)[:MAX_RECIPIENTS]
    reports = []
    for recipient in recipients:
        words = reasons.get(recipient) or " ".join(notice.split() if len(recipients) == 1 else ())
        kind = ReportKind.DELAYED if is_delay else kind_of_failure(words)
        reply = _REPLY.search(words)
        reports.append(Report(kind, recipient, words[reply.start() :] if reply else words, parts.token))
    return reports or None


def _reasons(notice: str) -> dict[str, str]:
    """By recipient. Exchange names each twice: first with advice, and then with the server's reply."""
    _, *pieces = _RECIPIENT.split(notice)
    reasons: dict[str, str] = defaultdict(str)
    for address, text in zip(pieces[::2], pieces[1::2], strict=True):
        if _REPLY.search(text) or not reasons[address_key(address)]:
            reasons[address_key(address)] = " ".join(text.split())
    return reasons
