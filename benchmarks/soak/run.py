"""Rounds of orders, each with a recall. A few faults strike in each, and the queue must then empty by itself."""

import time
from contextlib import ExitStack, suppress
from functools import partial
from itertools import groupby
from random import Random

from sqlalchemy.exc import DBAPIError

from benchmarks.installation import installation
from benchmarks.sink import Trap
from benchmarks.soak import log, recalls
from benchmarks.soak.client import Client
from benchmarks.soak.cluster import CONNECTIONS, Cluster
from benchmarks.soak.evidence import FOLLOW_UP, RECALL, SHEET, Evidence, Round
from benchmarks.soak.faults import KINDS, choose_faults, restart_postgresql
from benchmarks.soak.program import LEASE_SECONDS
from benchmarks.soak.receiver import Receiver
from benchmarks.soak.relay import Relay
from benchmarks.soak.restoring import go_back, restore_backup
from benchmarks.soak.shop import Shop
from pm.extensions.database import db
from tests.support import delivery
from tests.support.builders import PDF, make_follow_up, make_rule, make_template, set_settings
from tests.support.servers import Redis
from tests.support.webhooks import make_webhook

ORDERS = 12  # of a round
PATIENCE_SECONDS = 300
_VARIABLES = {
    "PM_LEASE_SECONDS": str(LEASE_SECONDS),
    "PM_BASE_URL": "https://pm.example.com",
    "PM_FEEDBACK_SECRET": delivery.SECRET,
    "PM_ALLOW_PRIVATE_WEBHOOKS": "1",
}


def soak(postgresql, faults, seed=1, workers=3, at_once=3, marking=True, kinds=KINDS, on_round=lambda _round: None):
    """Without a PostgreSQL server, on SQLite. Gives the evidence and the log."""
    random = Random(seed)
    kinds = [kind for kind in kinds if postgresql or kind is not restart_postgresql]
    rounds = list(_rounds(choose_faults(random, faults, kinds), at_once))
    with Soak(postgresql, random, workers, marking) as run:
        with suppress(Stuck):  # the verdict names what is left
            for each in rounds:
                run.play(each)
                on_round(each)
            run.finish()
        return run.evidence, log.read_log()


def _rounds(faults, at_once):
    """A restore has a round to itself, since it would undo what another fault has done."""
    for is_restore, group in groupby(faults, lambda fault: fault.strike is restore_backup):
        together, size = list(group), 1 if is_restore else at_once
        yield from (Round(together[first : first + size]) for first in range(0, len(together), size))


class Stuck(Exception):
    pass


class Soak(ExitStack):
    """The installation, and everybody who deals with it."""

    def __init__(self, postgresql, random, workers, marking):
        super().__init__()
        self.postgresql, self.random, self.evidence = postgresql, random, Evidence()
        with ExitStack() as stack:
            self.redis = stack.enter_context(Redis())
            self.deployment = stack.enter_context(installation(postgresql, REDIS_URL=self.redis.url, **_VARIABLES))
            self.receiver = stack.enter_context(Receiver(self.evidence.posts))
            self.client = stack.enter_context(Client(self.deployment.http))
            self.shop = Shop(self.client, self.evidence.orders, Random(random.random()))
            self.relay = Relay(self.client, self.evidence, Random(random.random()))
            self._set_up()
            cluster = Cluster(self.deployment, self.relay, workers, self.evidence.crashes, marking)
            self.cluster = stack.enter_context(cluster)
            self.push(stack.pop_all())

    def _set_up(self):
        subject = '{{ order.number }} {{ items | map: "sku" | join: " " }}'
        templates = {kind: make_template(subject=f"{kind} {subject}") for kind in (SHEET, FOLLOW_UP, RECALL)}
        set_settings(retry_delay=1, max_attempts=20, smtp_connections=CONNECTIONS)
        make_rule(SHEET, template=templates[SHEET], pdfs={"sheet.pdf": PDF})
        make_follow_up(FOLLOW_UP, after=SHEET, template=templates[FOLLOW_UP], delay_minutes=0, keep_proof=True)
        make_webhook(self.receiver.url)
        self._recall_template = templates[RECALL]
        db.session.refresh(self._recall_template)
        db.session.expunge(self._recall_template)

    def play(self, round):
        round.first_email = log.next_email_id()
        self.evidence.rounds.append(round)
        self.client.forget()
        recalls.start_recall(self.evidence, self._recall_template)
        for recall in self.evidence.recalls[-2:-1]:
            recalls.remind(recall)
            recalls.answer(self, recall.orders[:1])
        db.session.close()
        for fault in round.faults:
            spares = 0 if fault.step == "EHLO" else self.random.randrange(ORDERS)
            self.relay.traps.append(Trap(fault.step, spares, partial(fault.inject, self)))
        self.relay.report(self.relay.late)
        self.shop.sell(ORDERS)
        self._wait_until_idle()
        while self.relay.traps:  # too few emails were left to spring them all
            self.shop.sell(ORDERS // 2)
            self._wait_until_idle()
        if round.faults[0].strike is restore_backup:
            go_back(self, round)
            self._wait_until_idle()
        else:
            self._wait_for_late_outcomes(round)

    def finish(self):
        self.cluster.stop_workers()
        self._wait_until_idle()
        while self.relay.report(self.relay.late):  # one may settle a doubt, and so bring a follow-up with reports
            self._wait_until_idle()
        self._wait_until_idle(webhooks=True)

    def _wait_until_idle(self, webhooks=False):
        """Without `webhooks`, those go on into the next round's faults."""

        def is_idle():
            self.relay.report(self.relay.soon)
            is_springing = any(trap.spares < 0 for trap in self.relay.traps)
            if is_springing or not self.client.is_idle() or log.has_work(webhooks):
                return False
            return self.relay.soon.empty() and self.client.is_idle()

        if not self._wait_until(is_idle, PATIENCE_SECONDS):
            self.evidence.crashes.append(f"There was no recovery from {self.evidence.rounds[-1]}")
            raise Stuck

    def _wait_for_late_outcomes(self, round):
        """A worker that lost its lease, and lives, takes its doubts back. The next fault must not kill it first."""
        self._wait_until(lambda: log.doubts_since(round.first_email) <= round.doubts_allowed, 60)
        self._wait_until_idle()

    def _wait_until(self, condition, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.cluster.restart_ended()
            try:
                with suppress(DBAPIError):
                    if condition():
                        return True
            finally:
                db.session.close()
            time.sleep(0.1)
        return False
