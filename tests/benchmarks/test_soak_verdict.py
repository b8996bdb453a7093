"""Each test spoils a faultless run in one way, and just one of the verdict's checks notices."""

from dataclasses import replace

import pytest

from benchmarks.soak.evidence import KINDS, Arrival, Evidence, Key, Order, Recall, Round, Version
from benchmarks.soak.faults import Fault, cut_smtp, terminate_worker
from benchmarks.soak.log import Entry, Log
from benchmarks.soak.verdict import CHECKS, Verdict
from pm.outbox import reasons

SHEET, FOLLOW_UP, RECALL, REMINDER = map(Key, KINDS, ("1", "1", "R1", "R1"))
SKUS = frozenset({"SOLV-1"})


class Run:
    """An order got its sheet and a follow-up, and a past buyer a recall and a reminder, which they answered."""

    def __init__(self):
        self.evidence = Evidence(
            rounds=[Round([Fault(terminate_worker, "END")])],
            orders={"1": Order([Version("ann@example.com", SKUS, acknowledged_at=1)])},
            recalls=[Recall(7, ["R1"], reminded=True)],
            answers={"R1": 9},
        )
        self.log, self.entries = Log([], {}, {7: {"affected": 1, "answered": 1}}), {}
        for id, key in enumerate((SHEET, FOLLOW_UP, RECALL, REMINDER), start=1):
            self.evidence.arrivals[key].append(Arrival("ann@example.com", SKUS, f"token {id}", accepted_at=5))
            self.entries[key] = Entry(id, key, "sent", token=f"token {id}", proofs=1)
            self.announce("email.sent", id=id)
        self.evidence.reports["token 1"] = ["delivered", "deferred", "delivered"]
        self.entries[SHEET].delivery = "delivered"
        self.announce("email.delivered", id=1)
        self.announce("buyer.responded", order="R1")

    def announce(self, type, **data):
        id = f"message {len(self.evidence.posts)}"
        self.evidence.posts.append((id, {"type": type, "timestamp": id, "data": data}))
        self.log.messages[id] = "accepted"

    def change(self, key, **values):
        vars(self.entries[key]).update(values)

    def end(self, key, status, error, arrived=False, doubts=0):
        self.change(key, status=status, error=error, doubts=doubts, proofs=0, token=None, delivery=None)
        self.change(key, restored=error == reasons.RESTORED)
        self.announce(f"email.{status}", id=self.entries[key].id)
        if not arrived:
            del self.evidence.arrivals[key]

    def drop(self, *keys):
        for key in keys:
            del self.entries[key], self.evidence.arrivals[key]

    def edit(self, address="ann@example.com", skus=SKUS, at=2):
        self.evidence.orders["1"].versions.append(Version(address, frozenset(skus), at))

    def arrive_again(self, key):
        self.evidence.arrivals[key].append(replace(self.evidence.arrivals[key][0], token="another"))

    def failed_checks(self):
        return list(Verdict(self.evidence, replace(self.log, emails=list(self.entries.values()))).failed)


def silent_buyer_gets_no_reminder(run):
    run.drop(REMINDER)
    run.evidence.answers.clear()
    run.log.figures[7]["answered"] = 0


def cancelled_and_sent_all_the_same(run):
    run.evidence.cancels.add(FOLLOW_UP)
    run.end(FOLLOW_UP, "cancelled", reasons.CANCELLED_BY, arrived=True)


def cancel(run, key):
    run.evidence.cancels.add(key)
    run.end(key, "cancelled", reasons.CANCELLED_BY)


def doubt_that_a_report_did_not_settle(run):
    run.evidence.rounds[0].faults.append(Fault(cut_smtp, "END"))
    run.change(SHEET, status="failed", error=reasons.NO_ANSWER, doubts=1)
    run.announce("email.failed", id=1)


def restore_doubts_what_the_backup_knew(run):
    run.evidence.rounds[0].sent_in_backup = {1, 2}
    run.end(FOLLOW_UP, "failed", reasons.RESTORED, arrived=True, doubts=1)


def two_events_share_an_id(run):
    run.evidence.posts.append(("message 0", {"type": "email.failed", "data": {"id": 1}}))


def retry_gets_a_new_id(run):
    run.evidence.posts.append(("a new id", run.evidence.posts[0][1]))


SPOILERS = {
    "crashes": [lambda run: run.evidence.crashes.append("worker 0 ended with status 1")],
    "duplicates": [lambda run, key=key: run.arrive_again(key) for key in (SHEET, FOLLOW_UP, RECALL, REMINDER)],
    "lost emails": [
        lambda run: run.drop(SHEET, FOLLOW_UP),
        lambda run: run.drop(FOLLOW_UP),
        lambda run: run.drop(RECALL, REMINDER),
        silent_buyer_gets_no_reminder,
    ],
    "sent without arriving": [lambda run: run.evidence.arrivals.pop(FOLLOW_UP)],
    "arrived without record": [lambda run: run.entries.pop(REMINDER), cancelled_and_sent_all_the_same],
    "unsent without cause": [
        lambda run: run.end(FOLLOW_UP, "pending", None),
        lambda run: run.end(FOLLOW_UP, "failed", reasons.WORKER_LOST),
        *(
            lambda run, reason=reason: run.end(FOLLOW_UP, "cancelled", reason)
            for reason in (
                *(None, reasons.CANCELLED_BY, reasons.ANSWERED, reasons.LINES_GONE, reasons.SUPPRESSED),
                reasons.ORDER_CLOSED["cancelled"],
            )
        ),
    ],
    "needless doubts": [
        lambda run: run.end(FOLLOW_UP, "failed", reasons.WORKER_LOST, doubts=1),
        restore_doubts_what_the_backup_knew,
    ],
    "missed edits": [
        lambda run: run.edit(address="new@example.com"),
        lambda run: run.edit(skus={"SOLV-1", "SOLV-2"}),
        lambda run: run.edit(skus=()),
    ],
    "follow ups of nothing": [lambda run: cancel(run, SHEET)],
    "needless reminders": [lambda run: run.evidence.answers.update(R1=4), lambda run: cancel(run, RECALL)],
    "wrong recall figures": [lambda run: run.log.figures[7].update(answered=2), lambda run: run.log.figures.clear()],
    "wrong proofs": [lambda run: run.change(SHEET, proofs=0), lambda run: run.change(SHEET, proofs=2)],
    "lost reports": [
        lambda run: run.change(SHEET, delivery=None),
        lambda run: run.change(SHEET, delivery="delayed"),
        doubt_that_a_report_did_not_settle,
    ],
    "lost webhooks": [
        *(lambda run, id=id: run.log.messages.pop(f"message {id}") for id in (0, 4, 5)),
        lambda run: run.log.messages.update(unposted="accepted"),
        lambda run: run.log.messages.update({"message 0": "pending"}),
    ],
    "doubled webhooks": [
        lambda run: run.announce("email.sent", id=1),
        lambda run: run.announce("email.delivered", id=1),
        two_events_share_an_id,
        retry_gets_a_new_id,
    ],
}


def test_a_faultless_run_passes():
    assert Run().failed_checks() == []


@pytest.mark.parametrize("check", [check.__name__.replace("_", " ") for check in CHECKS])
def test_each_check_can_fail_alone(check):
    for spoil in SPOILERS[check]:
        spoil(run := Run())
        assert run.failed_checks() == [check]


def test_what_the_manual_allows_passes():
    run = Run()
    run.edit(address="new@example.com", at=6)  # after the hand-over
    run.evidence.posts.append(run.evidence.posts[0])
    run.evidence.resends[RECALL] += 1
    run.arrive_again(RECALL)
    run.evidence.rounds[0].sent_in_backup = {1}
    run.end(FOLLOW_UP, "failed", reasons.RESTORED, arrived=True, doubts=1)
    assert run.failed_checks() == []


def test_a_restore_may_doubt_a_follow_up_that_a_report_queues_in_the_next_round():
    run = Run()
    run.evidence.rounds[0].sent_in_backup = set()
    run.evidence.rounds.append(Round([Fault(terminate_worker, "END")], first_email=2))
    run.end(FOLLOW_UP, "failed", reasons.RESTORED, arrived=True, doubts=1)
    assert run.failed_checks() == []


def test_that_doubt_is_still_the_restores_after_a_resend():
    run = Run()
    run.evidence.rounds[0].sent_in_backup = set()
    run.evidence.rounds.append(Round([Fault(terminate_worker, "END")], first_email=2))
    run.change(FOLLOW_UP, doubts=1, restored=True)
    assert run.failed_checks() == []
    run.change(FOLLOW_UP, restored=False)
    assert run.failed_checks() == ["needless doubts"]
