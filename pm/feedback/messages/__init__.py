"""Reads an email that came back: a bounce, a warning of delay, or a complaint. Any other email gives no report."""

from pm.feedback.messages import arf, dsn, plain
from pm.feedback.messages.parts import MAX_BYTES, Parts
from pm.feedback.reading import Contents, Unreadable


def read_message(raw: bytes) -> Contents:
    """Anyone can write such an email, so its reports carry no relay's id: only our token makes them count."""
    try:
        parts = Parts(raw)
    except Exception:  # the parser has many for odd headers, and one such email must not block its mailbox
        return Contents(unreadable=[Unreadable("It is not an email.", raw[:MAX_BYTES].decode(errors="replace"))])
    if arf.is_feedback(parts):
        reports = arf.read(parts)
    elif (reports := dsn.read(parts)) is None:
        if not plain.is_from_a_mail_system(parts):
            return Contents()
        reports = plain.read(parts)
    if reports is None:
        return Contents(unreadable=[Unreadable("It does not say what became of which recipient.", parts.as_text())])
    return Contents(reports)
