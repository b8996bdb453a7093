"""What happens to the emails of a worker that has fallen silent."""

from sqlalchemy import insert, update

from pm.extensions.database import connection, database_time
from pm.extensions.database_errors import unless_refused
from pm.outbox import ledger, reasons
from pm.outbox.models import UNCLAIMED, Attempt, Email, Result, Status
from pm.stores.lookup import buyer_key

MAX_EXPIRED_LEASES = 5


def expire_leases() -> None:
    now = database_time()
    expired = update(Email).where(Email.lease_until < now)  # only a Pending email has a lease
    failed = {"status": Status.FAILED, "finished_at": now}

    unmarked = expired.where(Email.marked_at.is_(None)).values(expired_leases=Email.expired_leases + 1, **UNCLAIMED)
    connection().execute(
        unmarked.where(Email.expired_leases >= MAX_EXPIRED_LEASES - 1).values(error=reasons.KILLS_WORKERS, **failed)
    )
    connection().execute(unmarked)

    # The token stays, so that the worker's outcome, should it still come, replaces the doubt.
    marked = expired.where(Email.marked_at.is_not(None)).values(lease_until=None, attempts=Email.attempts + 1, **failed)
    columns = (Email.id, Email.token, Email.rule_id, Email.recipient, Email.diverted_to, Email.items)
    for email in connection().execute(marked.values(error=reasons.WORKER_LOST).returning(*columns)).all():
        attempt = {"email_id": email.id, "token": email.token, "at": now, "result": Result.INTERRUPTED}
        details = {"recipient": email.recipient, "diverted_to": email.diverted_to, "reply": reasons.WORKER_LOST}
        with unless_refused(f"the attempt of email={email.id}"):  # or every run would end here
            connection().execute(insert(Attempt), attempt | details)
        if not email.diverted_to:
            orders, buyer = {item["order_id"] for item in email.items}, buyer_key(email.recipient)
            with unless_refused(f"the receipt of email={email.id}"):
                ledger.count_receipts([ledger.Receipt(order, email.rule_id, buyer, 1, now) for order in orders])
