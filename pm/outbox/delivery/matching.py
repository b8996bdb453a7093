"""Finds the attempt that each report is about. Every read is by an index, in a few statements for any batch."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from pm.addresses import address_key
from pm.extensions.bulk import one_of
from pm.extensions.database import connection, lock
from pm.extensions.paging import grouped
from pm.outbox.delivery.report import Report
from pm.outbox.delivery.tokens import attempt_token, email_id_in
from pm.outbox.models import MAY_HAVE_ARRIVED, Attempt, Email, Result, Status

_HANDED_OVER = select(Email.recipient_key, Email.id).where(
    one_of(Email.recipient_key, "keys"), Email.marked_at.is_not(None)
)
_BY_RELAY_ID = select(Attempt.relay_id, Attempt.email_id).where(
    one_of(Attempt.relay_id, "keys"), Attempt.relay_id.is_not(None)
)
_EMAILS = select(Email).where(one_of(Email.id, "ids")).order_by(Email.id).with_for_update(key_share=True)
_ATTEMPTS = select(Attempt).where(one_of(Attempt.email_id, "ids")).order_by(Attempt.id)


@dataclass(frozen=True)
class Match:
    report: Report
    email: Any
    attempt: Any  # None if the email is being sent, and the outcome is not committed yet
    is_latest: bool = False  # the email has not been resent since the attempt


def match(reports: Sequence[Report]) -> list[Match]:
    """Locks the emails, as the sender does for an outcome. So a report either finds its attempt or is found by it."""
    lock(())
    # In this order: an outcome that commits between the two reads then shows in both, and never in neither.
    tokenless = {address_key(report.recipient) for report in reports if report.relay_id and not report.token}
    handed_over = _ids_by_key(_HANDED_OVER, tokenless)
    by_relay_id = _ids_by_key(_BY_RELAY_ID, {report.relay_id for report in reports if report.relay_id})

    def candidates(report: Report) -> list[int]:
        named = [email_id_in(report.token)] if report.token else handed_over.get(address_key(report.recipient), [])
        return sorted({*named, *by_relay_id.get(report.relay_id or "", ())}, reverse=True)

    ids = {"ids": list({id for report in reports for id in candidates(report)})}
    emails = {email.id: email for email in connection().execute(_EMAILS, ids).all()}
    histories = grouped((attempt.email_id, attempt) for attempt in connection().execute(_ATTEMPTS, ids).all())
    matches = []
    for report in reports:
        found = [(emails[id], histories[id]) for id in candidates(report) if id in emails]
        recorded = next((each for email, history in found for each in _recorded(report, email, history)), None)
        matches += [recorded] if recorded else [Match(report, each, None) for each, _ in found if _awaits(report, each)]
    return matches


def _ids_by_key(query: Any, keys: Collection[str]) -> dict[str, list[int]]:
    return grouped(connection().execute(query, {"keys": list(keys)}).all() if keys else ())


def _recorded(report: Report, email: Any, history: Sequence[Any]) -> Iterator[Match]:
    # A worker that had lost its claim may record a failure after another has sent the email.
    ignored = (Result.READDRESSED, Result.FAILED) if email.status == Status.SENT else (Result.READDRESSED,)
    tries = [attempt for attempt in history if attempt.result not in ignored]
    for attempt in reversed(tries):
        has_token = attempt.token and report.token == attempt_token(email.id, attempt.token)
        has_id = attempt.relay_id and report.relay_id == attempt.relay_id
        if (has_token or has_id) and attempt.result in MAY_HAVE_ARRIVED and _names_buyer(report, attempt):
            yield Match(report, email, attempt, is_latest=attempt is tries[-1] and email.attempts > 0)


def _awaits(report: Report, email: Any) -> bool:
    """Whether the report may be about the send that is under way. Only its outcome will tell the relay's id."""
    if not (email.marked_at and email.token and _names_buyer(report, email)):
        return False
    return report.token == attempt_token(email.id, email.token) if report.token else bool(report.relay_id)


def _names_buyer(report: Report, sent: Any) -> bool:
    """A blind copy shares the buyer's message and its token."""
    went_to_buyer = bool(sent.recipient) and not sent.diverted_to
    return went_to_buyer and address_key(report.recipient) == address_key(sent.recipient)
