"""Each fault strikes while the mail server keeps a worker waiting for an answer."""

import signal
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from threading import Lock, Timer

import redis
from sqlalchemy.exc import DBAPIError

from benchmarks.sink import STEPS
from benchmarks.soak import recalls
from benchmarks.soak.cluster import CONNECTIONS
from benchmarks.soak.evidence import REMINDER
from benchmarks.soak.log import emails_where
from benchmarks.soak.program import LEASE_SECONDS
from benchmarks.soak.restoring import restore_backup
from pm.extensions.database import db
from pm.outbox.by_hand.changes import cancel_by_admin, resend
from pm.outbox.models import IS_PENDING, Email
from tests.support.servers import wait_until

PAST_THE_LEASE = LEASE_SECONDS + 1.2  # and two of the scheduler's ticks, so that another worker finds it expired
_restarting = Lock()  # two faults of a round may be the same


def kill_worker(soak, worker):
    soak.cluster.signal(worker, signal.SIGKILL).wait()


def terminate_worker(soak, worker):
    soak.cluster.signal(worker, signal.SIGTERM)


def freeze_worker(soak, worker):
    frozen = soak.cluster.signal(worker, signal.SIGSTOP)
    time.sleep(PAST_THE_LEASE)
    frozen.signal(signal.SIGCONT)


def kill_web(soak, _worker):
    soak.cluster.signal("web", signal.SIGKILL)


def kill_scheduler(soak, _worker):
    soak.cluster.signal("scheduler", signal.SIGKILL)


def second_scheduler(soak, _worker):
    second = soak.cluster.start("scheduler")
    wait_until(lambda: "Scheduler started" in second.output() or second.status() is not None, "the second scheduler")
    Timer(3, second.signal, [signal.SIGTERM]).start()  # the mail server answers, so that both have work to find


def empty_redis(soak, _worker):
    with suppress(redis.ConnectionError), redis.Redis.from_url(soak.redis.url) as server:  # a restart empties it too
        server.flushall()


def restart_redis(soak, _worker):
    with _restarting:
        soak.redis.stop()
        time.sleep(0.6)  # more than a tick
        soak.redis.start()


def restart_postgresql(soak, _worker):
    with _restarting:
        soak.postgresql.stop()
        soak.postgresql.start()


def cut_smtp(_soak, _worker):
    raise ConnectionAbortedError


def stall_smtp(_soak, _worker):
    time.sleep(PAST_THE_LEASE)


def stall_and_cut_smtp(soak, worker):
    stall_smtp(soak, worker)
    cut_smtp(soak, worker)


def slow_receiver(soak, _worker):
    soak.receiver.slow_until = time.monotonic() + 4  # past the poster's lease


def dead_receiver(soak, _worker):
    soak.receiver.dead_until = time.monotonic() + 3


def race_resend(soak, _worker):
    with _emails_in_flight(soak) as emails:
        for id, key in emails:
            # Only that of a finished email excuses one more arrival. A waiting one has yet to arrive at all.
            if resend((Email.id == id) & ~IS_PENDING).changed:
                soak.evidence.resends[key] += 1  # not before, since another race may count meanwhile
            resend((Email.id == id) & IS_PENDING)
            db.session.commit()


def race_cancel(soak, _worker):
    with _emails_in_flight(soak) as emails:
        for id, key in emails:
            if cancel_by_admin(Email.id == id, recalls.ADMIN).changed:
                soak.evidence.cancels.add(key)
            db.session.commit()


def race_edit(soak, _worker):
    with _emails_in_flight(soak) as emails:
        db.session.close()
        if orders := sorted({key.order for _, key in emails} & soak.evidence.orders.keys()):
            soak.shop.edit(orders)


def race_remind(soak, _worker):
    """Remind is pressed again, and the buyers whose reminders are on their way answer."""
    with _emails_in_flight(soak) as emails:
        for recall in soak.evidence.recalls[-2:-1]:
            recalls.remind(recall)
        for reply in recalls.answer(soak, [key.order for _, key in emails if key.kind == REMINDER]):
            reply.result()


@contextmanager
def _emails_in_flight(soak):
    """The id and key of the round's emails that workers hold at this moment, and of the last two that they finished."""
    with soak.deployment.app.app_context(), suppress(DBAPIError):  # another fault may stop the database
        with _restarting:
            emails = emails_where(Email.id >= soak.evidence.rounds[-1].first_email)
        held = [(email.id, key) for email, key in emails if email.lease_until]
        yield held[:6] + [(email.id, key) for email, key in emails if email.finished_at][-2:]


@dataclass(frozen=True)
class Fault:
    strike: Callable
    step: str

    def inject(self, soak, worker):
        try:
            self.strike(soak, worker)
        except ConnectionAbortedError:
            raise  # the mail server is to hang up
        except Exception as error:
            soak.evidence.crashes.append(f"{self} could not be injected: {error!r}")

    @property
    def doubts_allowed(self):
        """One for each connection that a hard fault breaks."""
        if self.strike in (cut_smtp, stall_and_cut_smtp):
            return int(self.step == "END")
        return CONNECTIONS if self.strike is kill_worker else 0

    def __str__(self):
        return f"{self.strike.__name__.replace('_', ' ')} at {self.step}"


KINDS = (
    *(kill_worker, terminate_worker, freeze_worker, kill_web, kill_scheduler, second_scheduler),
    *(empty_redis, restart_redis, restart_postgresql, restore_backup),
    *(cut_smtp, stall_smtp, stall_and_cut_smtp, slow_receiver, dead_receiver),
    *(race_resend, race_cancel, race_edit, race_remind),
)


def choose_faults(random, count, kinds):
    """Every kind once before any comes again, and each at every step in turn, the most dangerous first."""
    steps = {kind: cycle([STEPS[-1], *random.sample(STEPS[:-1], len(STEPS) - 1)]) for kind in kinds}
    order = (kind for _ in range(count) for kind in random.sample(kinds, len(kinds)))
    return [Fault(kind, next(steps[kind])) for kind in islice(order, count)]
