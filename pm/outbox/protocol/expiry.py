"""Frees or fails the emails of a worker that has stopped renewing its leases."""

from sqlalchemy import and_, insert, update

from pm.extensions.database import connection, database_time
from pm.extensions.database_errors import unless_refused
from pm.outbox import ledger, reasons
from pm.outbox.delivery.applying import apply_early_reports
from pm.outbox.models import UNCLAIMED, Attempt, Email, Result, Status
from pm.outbox.transitions import set_status

MAX_EXPIRED_LEASES = 5


def expire_leases() -> None:
    now = database_time()
    expired = Email.lease_until < now  # only a Pending email has a lease

    unmarked, counted = and_(expired, Email.marked_at.is_(None)), Email.expired_leases + 1
    too_often = and_(unmarked, Email.expired_leases >= MAX_EXPIRED_LEASES - 1)
    set_status(Status.FAILED, too_often, error=reasons.KILLS_WORKERS, finished_at=now, expired_leases=counted)
    connection().execute(update(Email).where(unmarked).values(expired_leases=counted, **UNCLAIMED))

    # The token stays, so that the worker's outcome, should it still come, replaces the doubt.
    marked = and_(expired, Email.marked_at.is_not(None))
    kept = {each.name: each for each in (Email.token, Email.marked_at, Email.unconfirmed_proofs)}
    in_doubt = {"error": reasons.WORKER_LOST, "finished_at": now, "attempts": Email.attempts + 1}
    columns = (Email.token, Email.rule_id, Email.recipient, Email.diverted_to, Email.items, Email.early_reports)
    lost = set_status(Status.FAILED, marked, *columns, Email.unconfirmed_proofs, **in_doubt, **kept)
    for email in lost:
        attempt = {"email_id": email.id, "token": email.token, "at": now, "result": Result.INTERRUPTED}
        details = {"recipient": email.recipient, "diverted_to": email.diverted_to, "reply": reasons.WORKER_LOST}
        details["unconfirmed_proofs"] = email.unconfirmed_proofs
        with unless_refused(f"the attempt of email={email.id}"):  # or one bad row would stop every run
            connection().execute(insert(Attempt), attempt | details)
        if not email.diverted_to:
            with unless_refused(f"the receipt of email={email.id}"):
                ledger.count_receipts(ledger.receipts_for(email, now))
    apply_early_reports(lost)
