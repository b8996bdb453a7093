"""1,000 delivery reports in one request, with 1,000,000 emails stored against 10,000."""

from functools import partial

from sqlalchemy import select, text

from benchmarks.figures import Figure, in_turns, seconds_for
from benchmarks.filling import filling
from benchmarks.installation import installation
from benchmarks.log_grid import fill
from pm.extensions.database import db
from pm.outbox.delivery.tokens import attempt_token
from pm.outbox.models import Attempt
from tests.support.delivery import BEARER, SECRET

ROUNDS = 5
_HISTORY = (
    """INSERT INTO attempts (email_id, token, at, result, recipient, reply, relay_id)
    SELECT id, 'claim', sent_at, 'accepted', recipient, '250 Ok', 'id-' || id FROM emails WHERE status = 'sent'""",
    """INSERT INTO ledger (source_id, external_id, rule_id, store_id, buyer_key, receipts, received_at, inherited)
    SELECT 1, '' || order_id, rule_id, store_id, recipient, 1, sent_at, false FROM emails WHERE status = 'sent'""",
    """INSERT INTO proofs (email_id, rule_id, rule_name, store_id, source_id, external_id, order_number, number_key,
                           recipient, recipient_key, sent_at, reply)
    SELECT id, rule_id, rule_name, store_id, 1, '' || order_id, '' || order_id, '' || order_id, recipient, recipient,
           sent_at, '250 Ok' FROM emails WHERE status = 'sent'""",
)


def reports(postgresql, sizes=(10_000, 1_000_000), per_request=1_000):
    with installation(postgresql, PM_FEEDBACK_SECRET=SECRET) as small:
        to_small = _prepared(small, sizes[0], per_request)
        with installation(postgresql, PM_FEEDBACK_SECRET=SECRET) as large:
            many, few = in_turns(_prepared(large, sizes[1], per_request), to_small, rounds=ROUNDS)
    work = f"Taking {per_request:,} delivery reports, at {sizes[1]:,} emails against {sizes[0]:,}"
    yield Figure(work, many / few, "×", f"{1000 * many:.0f} and {1000 * few:.0f} ms", at_most=2)


def _prepared(site, emails, per_request):
    """Each request is about other emails, from all over the log."""
    fill(emails)
    with filling("attempts", "ledger", "proofs"):
        for statement in _HISTORY:
            db.session.execute(text(statement))
    wanted = ROUNDS * per_request
    chosen = select(Attempt.email_id, Attempt.recipient).where(Attempt.id % (emails // wanted // 2) == 0).limit(wanted)
    events = [_event(number, *row) for number, row in enumerate(db.session.execute(chosen))]
    db.session.commit()
    site.serve("web")
    return partial(_post, site, (events[round::ROUNDS] for round in range(ROUNDS)))


def _event(number, email_id, recipient):
    """One in 21 bounces, and half have only the relay's id."""
    key = {"pm": attempt_token(email_id, "claim")} if number % 2 else {"sg_message_id": f"id-{email_id}.filter1"}
    return {"event": "delivered" if number % 21 else "bounce", "email": recipient, "response": "The words"} | key


def _post(site, batches):
    events = next(batches)

    def post():
        assert site.http.post("/api/v1/feedback/sendgrid", json=events, headers=BEARER).json()["matched"] == len(events)

    return seconds_for(post)
