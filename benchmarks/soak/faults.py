"""Each fault strikes while the mail server keeps a worker waiting for an answer."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from threading import Lock, Timer

import redis
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from benchmarks.sink import STEPS
from benchmarks.soak.cluster import CONNECTIONS, LEASE_SECONDS
from benchmarks.soak.restoring import restore_backup
from pm.extensions.database import db
from pm.outbox.by_hand.changes import cancel_by_admin, resend
from pm.outbox.models import IS_PENDING, Email
from tests.support.servers import wait_until

_restarting = Lock()  # two faults of a round may be the same


def kill_worker(cluster, worker):
    cluster.signal(worker, signal.SIGKILL).wait()


def terminate_worker(cluster, worker):
    cluster.signal(worker, signal.SIGTERM)


def freeze_worker(cluster, worker):
    frozen = cluster.signal(worker, signal.SIGSTOP)
    time.sleep(2 * LEASE_SECONDS)
    frozen.send_signal(signal.SIGCONT)


def kill_web(cluster, _worker):
    cluster.signal("web", signal.SIGKILL)


def kill_scheduler(cluster, _worker):
    cluster.signal("scheduler", signal.SIGKILL)


def second_scheduler(cluster, _worker):
    second = cluster.deployment.start("scheduler")
    wait_until(lambda: "Scheduler started" in second.output() or second.poll() is not None, "the second scheduler")
    Timer(2 * LEASE_SECONDS, second.terminate).start()  # the mail server answers, so that both have work to find


def empty_redis(cluster, _worker):
    with suppress(redis.ConnectionError):  # being restarted, which empties it too
        redis.Redis.from_url(cluster.redis.url).flushall()


def restart_redis(cluster, _worker):
    with _restarting:
        cluster.redis.stop()
        time.sleep(1)
        cluster.redis.start()


def restart_postgresql(cluster, _worker):
    with _restarting:
        cluster.postgresql.stop()
        cluster.postgresql.start()


def cut_smtp(_cluster, _worker):
    raise ConnectionAbortedError


def stall_smtp(_cluster, _worker):
    time.sleep(2 * LEASE_SECONDS)


def stall_and_cut_smtp(cluster, worker):
    stall_smtp(cluster, worker)
    cut_smtp(cluster, worker)


def race_resend(cluster, _worker):
    def press(email_id):
        # Only that of a finished email excuses one more arrival. A waiting one has yet to arrive for the first time.
        cluster.resends[email_id] += resend((Email.id == email_id) & ~IS_PENDING).changed
        resend((Email.id == email_id) & IS_PENDING)

    _race(cluster, press)


def race_cancel(cluster, _worker):
    _race(cluster, lambda email_id: cancel_by_admin(Email.id == email_id, "the soak"))


def _race(cluster, press):
    """Presses the button for the emails that workers hold at this moment, and the last ones that they finished."""
    with cluster.deployment.app.app_context(), suppress(DBAPIError):
        held = db.session.scalars(select(Email.id).where(Email.lease_until.is_not(None)).order_by(Email.id)).all()
        for email_id in [*held[:8], *(held[0] - back for back in (1, 2) if held)]:
            press(email_id)
            db.session.commit()


@dataclass(frozen=True)
class Fault:
    strike: Callable
    step: str

    def inject(self, cluster, worker):
        try:
            self.strike(cluster, worker)
        except ConnectionAbortedError:
            raise  # the mail server is to hang up
        except Exception as error:
            cluster.crashes.append(f"{self} could not be injected: {error!r}")

    @property
    def doubts_allowed(self):
        """One for each connection that a hard fault breaks."""
        if self.strike in (cut_smtp, stall_and_cut_smtp):
            return int(self.step == "END")
        return CONNECTIONS if self.strike in (kill_worker, freeze_worker) else 0

    def __str__(self):
        return f"{self.strike.__name__.replace('_', ' ')} at {self.step}"


KINDS = (
    *(kill_worker, terminate_worker, freeze_worker, kill_web, kill_scheduler, second_scheduler),
    *(empty_redis, restart_redis, restart_postgresql, restore_backup),
    *(cut_smtp, stall_smtp, stall_and_cut_smtp, race_resend, race_cancel),
)


def choose_faults(random, count, kinds):
    """Every kind once before any comes again, and each at every step in turn, the most dangerous first."""
    steps = {kind: cycle(reversed(STEPS)) for kind in kinds}
    order = (kind for _ in range(count) for kind in random.sample(kinds, len(kinds)))
    return [Fault(kind, next(steps[kind])) for kind in islice(order, count)]
