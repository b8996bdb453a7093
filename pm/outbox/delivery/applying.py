"""Applies delivery reports. The result is the same whatever their order, and however often each comes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Executable, select, update

from pm import clock
from pm.addresses import address_key
from pm.extensions.bulk import insert_rows, one_of, rows_parameter, run_with_rows
from pm.extensions.database import cached_statement, connection
from pm.extensions.database_errors import unless_refused
from pm.extensions.reason import Reason
from pm.outbox import ledger, reasons, transitions
from pm.outbox.delivery.mailing_pause import pause_if_rate_is_high
from pm.outbox.delivery.matching import Match, match
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.figures.counting import Count, add_counts
from pm.outbox.figures.models import Figure
from pm.outbox.follow_ups.queueing import queue_follow_ups
from pm.outbox.history.models import Proof
from pm.outbox.history.proof import proof_rows
from pm.outbox.models import Attempt, Delivery, DeliveryReport, Email, Result, Status
from pm.outbox.suppression import suppress
from pm.stores.lookup import buyer_key, stores_by_id
from pm.text import one_line, storable

MAX_REPLY_LENGTH = 1000
MAX_EARLY_REPORTS = 20  # for one email

_STORED = select(DeliveryReport).where(one_of(DeliveryReport.attempt_id, "ids"))
_FIGURES = {
    Delivery.DELIVERED: Figure.DELIVERED,
    Delivery.COMPLAINED: Figure.DELIVERED,
    Delivery.BOUNCED: Figure.BOUNCED,
}
Replies = dict[ReportKind, str]  # of one attempt


def apply_reports(reports: Iterable[Report]) -> int:
    """Returns how many of them concern an email of ours. The caller commits."""
    tidy = [_tidied(report) for report in reports if report.token or report.relay_id]
    matches = match(tidy) if tidy else []
    # A lost worker's outcome may yet come, and bring the proof that the report belongs on.
    _keep_for_outcome([each for each in matches if not each.attempt or each.attempt.result == Result.INTERRUPTED])
    if recorded := [each for each in matches if each.attempt]:
        _apply(recorded)
    return len({id(each.report) for each in matches})


def apply_early_reports(emails: Iterable[Any]) -> None:
    """For emails whose attempt has just been written. It costs no statement unless a report came first."""
    if early := {email.id: email.early_reports for email in emails if email.early_reports}:
        kept = (each for reports in early.values() for each in reports)
        with unless_refused(f"the early reports of emails {sorted(early)}"):
            connection().execute(update(Email).where(Email.id.in_(early)).values(early_reports=None))
            apply_reports(Report(**each | {"kind": ReportKind(each["kind"])}) for each in kept)


def _tidied(report: Report) -> Report:
    reply = " ".join(one_line(storable(report.reply[:MAX_REPLY_LENGTH])).split())
    relay_id = report.relay_id and storable(report.relay_id).strip("<> ")[:255]
    recipient = address_key(storable(report.recipient).rpartition("<")[2].strip("> "))
    return replace(report, recipient=recipient, reply=reply, relay_id=relay_id)


def _keep_for_outcome(matches: Sequence[Match]) -> None:
    kept = {each.email.id: list(each.email.early_reports or ()) for each in matches}
    for each in matches:
        if (report := asdict(each.report)) not in kept[each.email.id]:
            kept[each.email.id].append(report)
    for id, reports in kept.items():
        connection().execute(update(Email).filter_by(id=id).values(early_reports=reports[-MAX_EARLY_REPORTS:]))


def _apply(matches: Sequence[Match]) -> None:
    attempts = {each.attempt.id: each for each in matches}
    replies = _stored_replies(attempts)
    lost_before = {id: _never_arrived(replies[id]) for id in attempts}
    _store(matches, replies)
    highest = {id: max(replies[id], key=list(ReportKind).index) for id in attempts}
    deliveries = {id: kind.delivery for id, kind in highest.items()}
    # Any report but a delay shows that the mail server took the message, and has finished with it.
    _settle_doubts([each for id, each in attempts.items() if deliveries[id] != Delivery.DELAYED])

    of_attempts, of_emails = [], []
    for id, each in attempts.items():
        shown = {"delivery": deliveries[id], "delivery_reply": replies[id][highest[id]]}
        sent = {"email_id": each.email.id, "recipient_key": each.report.recipient, "sent_at": each.attempt.at}
        of_attempts.append(shown | sent | {"id": id})
        if each.is_latest:
            of_emails.append(shown | {"id": each.email.id})
        if (is_lost := _never_arrived(replies[id])) != lost_before[id]:
            receipts = ledger.receipts_for(each.email, each.attempt.at, buyer=buyer_key(each.attempt.recipient))
            (ledger.take_back if is_lost else ledger.count_receipts)(receipts)
    run_with_rows(_update_attempts(), of_attempts)
    run_with_rows(_update_proofs(), of_attempts)
    transitions.set_delivery(of_emails)
    add_counts(count for id, each in attempts.items() for count in _counts(each, deliveries[id]))
    transitions.note_earlier_attempts([each.email.id for each in attempts.values() if not each.is_latest])
    troubled = (
        each.email for id, each in attempts.items() if deliveries[id] in (Delivery.BOUNCED, Delivery.COMPLAINED)
    )
    for mailing_id in sorted({email.mailing_id for email in troubled if email.mailing_id}):
        pause_if_rate_is_high(mailing_id)


def _stored_replies(attempt_ids: Iterable[int]) -> dict[int, Replies]:
    replies: dict[int, Replies] = defaultdict(dict)
    for row in connection().execute(_STORED, {"ids": list(attempt_ids)}).all():
        replies[row.attempt_id][ReportKind(row.kind)] = row.reply.stored
    return replies


def _store(matches: Sequence[Match], replies: dict[int, Replies]) -> None:
    """Keeps one report of each kind for an attempt, with the fullest reply. Adds them to `replies` too."""
    changed = {}
    for each in sorted(matches, key=lambda each: (len(each.report.reply), each.report.reply), reverse=True):
        kind, reply, known = each.report.kind, each.report.reply, replies[each.attempt.id]
        if kind not in known:
            _suppress(each)  # only the first time, or a repeat would undo an admin's lifting
        elif (len(reply), reply) <= (len(known[kind]), known[kind]):
            continue
        known[kind] = changed[each.attempt.id, kind] = reply
    if changed:
        now = clock.now()
        rows = [{"attempt_id": id, "kind": kind, "reply": reply, "at": now} for (id, kind), reply in changed.items()]
        insert_rows(DeliveryReport, rows, replacing=("attempt_id", "kind"), keep=("at",))


def _suppress(each: Match) -> None:
    if each.report.kind == ReportKind.HARD_BOUNCE:
        suppress(each.attempt.recipient, reasons.BOUNCED.with_detail(each.report.reply))
    elif each.report.kind == ReportKind.COMPLAINED and each.email.store_id in stores_by_id():
        suppress(each.attempt.recipient, reasons.COMPLAINED, each.email.store_id, each.email.rule_id)


def _settle_doubts(matches: Sequence[Match]) -> None:
    for each in matches:
        email, attempt = each.email, each.attempt
        if each.is_latest and email.status == Status.FAILED and attempt.result != Result.ACCEPTED:
            settled = {"sent_at": attempt.at, "error": None, "note": reasons.SETTLED}
            transitions.set_status(Status.SENT, Email.id == email.id, **settled)
        if attempt.result != Result.ACCEPTED and attempt.delivery in (None, Delivery.DELAYED):
            # A lost worker's attempt is dated when its lease was ended. After a restore, that is too late to tell
            # that the original has sent the follow-up.
            handed_over_at = email.marked_at if each.is_latest else None
            queue_follow_ups([(email, handed_over_at or attempt.at)])
            add_counts([Count(email.rule_id, Figure.SENT, attempt.at)])
        if attempt.unconfirmed_proofs:
            insert_rows(Proof, proof_rows(email, attempt.recipient, attempt.at, Reason(""), attempt.unconfirmed_proofs))
            connection().execute(update(Attempt).filter_by(id=attempt.id).values(unconfirmed_proofs=None))


def _never_arrived(replies: Replies) -> bool:
    """Only then may the buyer be mailed again. One who got the email can still bounce it, from a forwarding address."""
    return {kind.delivery for kind in replies} - {Delivery.DELAYED} == {Delivery.BOUNCED}


def _counts(each: Match, delivery: Delivery) -> Iterator[Count]:
    """An attempt counts once, by its highest report and at the time that it was sent."""
    for counted, change in ((each.attempt.delivery, -1), (delivery, 1)):
        if figure := _FIGURES.get(counted):
            yield Count(each.email.rule_id, figure, each.attempt.at, change)


@cached_statement
def _update_attempts() -> Executable:
    given = rows_parameter(Attempt.id, Attempt.delivery).c
    return update(Attempt).where(Attempt.id == given.id).values(delivery=given.delivery)


@cached_statement
def _update_proofs() -> Executable:
    given = rows_parameter(Proof.recipient_key, Proof.email_id, Proof.sent_at, Proof.delivery, Proof.delivery_reply).c
    same = (
        Proof.recipient_key == given.recipient_key,
        Proof.email_id == given.email_id,
        Proof.sent_at == given.sent_at,
    )
    return update(Proof).where(*same).values(delivery=given.delivery, delivery_reply=given.delivery_reply)
