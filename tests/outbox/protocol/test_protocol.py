"""The send protocol, a step at a time, with the faults between the steps."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event
from unittest.mock import Mock

import pytest
from rq.timeouts import JobTimeoutException
from sqlalchemy import select, text, true
from sqlalchemy.exc import OperationalError

from pm import clock
from pm.extensions.database import db
from pm.extensions.reason import Reason
from pm.outbox import ledger, reasons
from pm.outbox.by_hand.changes import ActionResult, cancel_by_admin, resend
from pm.outbox.history.models import LedgerEntry
from pm.outbox.models import Email, Result, Status
from pm.outbox.protocol import claims, outcomes
from pm.outbox.protocol.claiming import claim
from pm.outbox.protocol.expiry import expire_leases
from pm.outbox.protocol.outcomes import Outcome
from pm.rules.models import ONCE
from pm.sending import commit_queue
from pm.sending.connection_worker import ConnectionWorker
from pm.sending.sender import send_due
from pm.setup.actions import delete_rule
from tests.support.builders import (
    ago,
    change_emails,
    emails,
    event,
    make_rule,
    order,
    placed,
    report,
    send,
    set_settings,
    the_email,
)
from tests.support.servers import wait_until


@pytest.fixture
def rule(mail):
    return make_rule()


@pytest.fixture
def held(rule):
    report(placed())
    return commit_queue.committed(lambda: claim(10, idle=True))[0]


def mark(held):
    return bool(commit_queue.committed(lambda: claims.mark([claims.HandOff(held)], clock.now())))


def lose_lease():
    change_emails(lease_until=ago(seconds=5))
    commit_queue.committed(expire_leases)


def record(held, status=Status.SENT, result=Result.ACCEPTED):
    commit_queue.committed(lambda: outcomes.record([Outcome(held, status, result, Reason("the reply"))]))


def receipts():
    return db.session.scalar(select(LedgerEntry.receipts))


def test_a_claimed_email_reads_as_pending_and_no_other_worker_takes_it(held):
    assert (the_email().status, claim(10, idle=True)) == ("pending", [])


def test_an_unmarked_email_is_free_again_after_its_lease_and_its_old_worker_cannot_mark_it(held, mail):
    lose_lease()
    assert not mark(held)
    send()
    assert (the_email().status, the_email().attempts, len(mail.received)) == ("sent", 1, 1)


def test_an_email_that_kills_workers_goes_alone_and_fails_at_the_fifth_loss(held):
    lose_lease()
    report(placed("2"))
    assert claim(10, idle=False) == []
    for _ in range(4):
        (again,) = claim(10, idle=True)
        db.session.get(Email, again.id).lease_until = ago(seconds=5)
        db.session.commit()
        expire_leases()
    assert [(email.status, email.error) for email in emails()] == [("failed", reasons.KILLS_WORKERS), ("pending", None)]


def test_a_marked_email_whose_worker_falls_silent_is_in_doubt_and_only_resend_sends_it(held, mail):
    mark(held)
    lose_lease()
    send()
    assert (the_email().status, receipts(), mail.received) == ("failed", 1, [])
    assert "may have been delivered" in the_email().error
    resend(true())
    send()
    assert [attempt.result for attempt in the_email().history] == ["interrupted", "accepted"]


@pytest.mark.parametrize(("status", "result", "received"), [("sent", "accepted", 1), ("pending", "failed", 0)])
def test_a_late_outcome_replaces_the_doubt(held, status, result, received):
    mark(held)
    lose_lease()
    record(held, status, result)
    assert (the_email().status, the_email().attempts, receipts()) == (status, 1, received)
    assert [attempt.result for attempt in the_email().history] == [result]


def test_one_commit_counts_two_receipts_of_the_same_order_and_rule(held):
    receipt = ledger.Receipt(held.order_id, held.rule_id, held.buyer_key, 1, clock.now())
    ledger.count_receipts([receipt, receipt])
    assert receipts() == 2


def test_an_outcome_that_comes_after_a_resend_enters_the_history_and_leaves_the_row(held):
    mark(held)
    lose_lease()
    resend(true())
    record(held)
    assert (the_email().status, [attempt.result for attempt in the_email().history]) == ("pending", ["accepted"])


def test_a_mark_and_an_outcome_can_be_repeated(held):
    assert mark(held) == mark(held) is True
    record(held)
    record(held)
    assert (the_email().attempts, len(the_email().history), receipts()) == (1, 1, 1)


@pytest.mark.parametrize(
    "interference",
    [
        lambda rule: cancel_by_admin(true(), "ann"),
        lambda rule: resend(true()),
        lambda rule: report(event("order.cancelled", "1001")),
        lambda rule: report(event("order.updated", order(email="moved@example.com"))),
        delete_rule,
    ],
    ids=["cancel", "resend", "order cancelled", "new address", "rule deleted"],
)
def test_a_claim_is_void_once_its_email_has_changed(held, rule, interference):
    interference(rule)
    assert not mark(held)


def test_cancel_and_resend_leave_an_email_alone_that_is_being_sent(held):
    mark(held)
    assert cancel_by_admin(true(), "ann") == resend(true()) == ActionResult(changed=0, being_sent=1)
    record(held)
    assert the_email().status == "sent"


def test_only_its_own_token_renews_a_lease(held):
    change_emails(lease_until=ago(seconds=5))
    claims.renew([replace(held, token="another")])
    assert the_email().lease_until < clock.now()
    claims.renew([held])
    assert the_email().lease_until > clock.now()


@pytest.mark.parametrize("stored", [False, True], ids=["before the commit", "after it"])
def test_a_database_error_is_never_a_send_failure(rule, mail, monkeypatch, stored):
    write, failed = commit_queue.write, []

    def unreliable(changes):
        marked = write(changes)
        if changes not in failed:
            failed.append(changes)
            if stored:
                db.session.commit()
            raise OperationalError("COMMIT", {}, Exception("the server has gone"))
        return marked

    monkeypatch.setattr(commit_queue, "write", unreliable)
    report(placed())
    send()
    assert (the_email().status, len(the_email().history), len(mail.received), len(failed)) == ("sent", 1, 1, 2)


def test_when_told_to_stop_it_finishes_what_is_handed_over_and_frees_the_rest(rule, mail):
    stop = Event()
    mail.on["DATA"] = lambda _: stop.set()
    set_settings(smtp_connections=1)
    report(*(placed(id) for id in "1234"))
    send_due(stop)
    assert [(email.status, email.attempts, email.token) for email in emails()] == [
        ("sent", 1, None),
        *[("pending", 0, None)] * 3,
    ]


@pytest.mark.one_database
def test_a_run_that_breaks_off_transmits_nothing_unmarked_and_leaves_no_connection_open(rule, mail, monkeypatch):
    mail.on["QUIT"] = hung_up = Mock(return_value=None)
    monkeypatch.setattr(commit_queue, "write", Mock(side_effect=JobTimeoutException))
    report(placed())
    with pytest.raises(JobTimeoutException):
        send()
    wait_until(lambda: hung_up.called, "QUIT")
    assert mail.received == []


@pytest.mark.one_database
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_thread_that_dies_ends_the_run_and_its_email_goes_after_the_lease(rule, mail, monkeypatch):
    report(placed())
    with monkeypatch.context() as patch:
        patch.setattr(ConnectionWorker, "deliver", Mock(side_effect=BaseException("a panic in a library")))
        with pytest.raises(RuntimeError):
            send()
    lose_lease()
    send()
    assert (the_email().status, len(mail.received)) == ("sent", 1)


@pytest.mark.one_database("postgresql")
@pytest.mark.parametrize("rival", ["sender", "intake", "admin"])
def test_whoever_waits_for_an_email_holds_no_later_one_so_none_can_deadlock(app, rule, rival):
    report(placed("1"), placed("2"))
    first, second = commit_queue.committed(lambda: claim(10, idle=True))
    commit_queue.committed(lambda: claims.renew([first]))  # which moves its row behind the other
    change = {
        "sender": lambda: commit_queue.write(
            [Outcome(second, Status.CANCELLED, None, Reason("x")), claims.HandOff(first)]
        ),
        "intake": lambda: report(event("order.cancelled", "2"), event("order.cancelled", "1")),
        "admin": lambda: cancel_by_admin(true(), "ann"),
    }[rival]

    def elsewhere():
        with app.app_context():
            change()

    claims.lock_emails([first])
    with ThreadPoolExecutor() as pool:
        done = pool.submit(elsewhere)
        wait_until(lambda: db.session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted")))
        free = db.session.scalars(select(Email.id).with_for_update(skip_locked=True)).all()
        db.session.commit()
    assert (sorted(free), done.exception()) == ([first.id, second.id], None)


def test_a_new_address_does_not_hide_who_is_about_to_receive_an_email_that_goes_once(mail):
    make_rule(repeat_days=ONCE)
    report(placed("1"), placed("2"))
    (first,) = commit_queue.committed(lambda: claim(10, idle=True))
    mark(first)
    report(event("order.updated", order("1", email="moved@example.com")))
    assert claim(10, idle=True) == []
    record(first)
    assert emails()[0].recipient == "ann@example.com"


def test_an_address_that_changed_during_a_refused_send_counts_for_the_retry(held):
    mark(held)
    report(event("order.updated", order(email="moved@example.com")))
    commit_queue.committed(lambda: commit_queue.write([Outcome(held, Status.PENDING, Result.FAILED, Reason("451"))]))
    assert (the_email().recipient, the_email().history[0].recipient) == ("moved@example.com", "ann@example.com")
