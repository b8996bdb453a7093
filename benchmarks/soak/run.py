"""Rounds of orders. One or two faults strike in each, and the queue must then drain by itself."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from random import Random

import httpx
from sqlalchemy import exists, select
from sqlalchemy.exc import DBAPIError

from benchmarks.installation import BEARER, installation
from benchmarks.sink import Sink, Trap
from benchmarks.soak.cluster import CONNECTIONS, LEASE_SECONDS, Cluster
from benchmarks.soak.faults import KINDS, choose_faults, restart_postgresql
from benchmarks.soak.restoring import go_back, restore_backup
from benchmarks.soak.verdict import Round, address_of, judge
from pm import clock
from pm.extensions.database import db
from pm.outbox.models import IS_PENDING
from tests.support.builders import PDF, event, make_rule, placed, set_settings
from tests.support.servers import Redis, wait_until


def soak(postgresql, orders, faults, workers=4, seed=1, marking=True, kinds=KINDS, on_round=lambda _round: None):
    """Without a PostgreSQL server, on SQLite. Gives the verdict."""
    random = Random(seed)
    kinds = [kind for kind in kinds if postgresql or kind is not restart_postgresql]
    rounds = list(_rounds(random, choose_faults(random, faults, kinds), orders))
    with Redis() as redis, installation(postgresql, REDIS_URL=redis.url, PM_LEASE_SECONDS=str(LEASE_SECONDS)) as site:
        set_settings(retry_delay=1, max_attempts=5, smtp_connections=CONNECTIONS)
        make_rule(pdfs={"sheet.pdf": PDF})
        cluster = Cluster(site, postgresql, redis, Sink(latency=0.02), workers, marking)
        for each in rounds:
            _play(cluster, each, random)
            on_round(each)
        cluster.stop_workers()
        return judge(cluster, rounds)


def _rounds(random, faults, orders):
    done = 0
    while done < len(faults):
        together = faults[done : done + random.randint(1, 2)]
        if any(fault.strike is restore_backup for fault in together):
            together = together[:1]  # a restore would also undo what the other fault has done
        first, done = done, done + len(together)
        yield Round(range(orders * first // len(faults), orders * done // len(faults)), together)


def _play(cluster, round, random):
    for fault in round.faults:
        spares = 0 if fault.step == "EHLO" else random.randrange(len(round.orders) // 2)
        cluster.sink.traps.append(Trap(fault.step, spares, partial(fault.inject, cluster)))
    requests = list(_requests(round.orders, random))
    _deliver(cluster, round, requests, shops=4)
    if round.faults[0].strike is restore_backup:
        cluster.forgotten |= set(map(address_of, round.orders)) - go_back(cluster)
        _deliver(cluster, round, requests, shops=1)  # as a poll would fetch them anew, in order


def _deliver(cluster, round, requests, shops):
    with ThreadPoolExecutor(shops) as shop:
        replies = [shop.submit(_report, cluster.deployment, body) for body in requests]

        def is_over():
            cluster.restart_ended()
            time.sleep(0.1)
            return all(reply.done() for reply in replies) and not cluster.sink.traps and _is_drained()

        wait_until(is_over, f"recovery from {round}", seconds=180)
    for reply in replies:
        reply.result()


def _requests(orders, random):
    """Single events and arrays. A fifth of the orders come twice, and one in fifty is cancelled."""
    events, now = [], clock.now().isoformat()
    for number in orders:
        events += [placed(str(number), email=address_of(number), placed_at=now)] * random.choice([1, 1, 1, 1, 2])
        events += [event("order.cancelled", str(number))] * (random.random() < 0.02)
    while events:
        size = random.choice([1, 1, 1, 5, 25])
        body, events = events[:size], events[size:]
        yield body[0] if size == 1 else body


def _report(deployment, body):
    """Repeats the request until it is acknowledged, as a shop would."""

    def is_acknowledged():
        with suppress(httpx.TransportError):
            status = deployment.http.post("/api/v1/events", json=body, headers=BEARER).status_code
            assert status in (202, 503), f"Intake answered {status}"
            return status == 202

    wait_until(is_acknowledged, "intake", seconds=120)


def _is_drained():
    try:
        return not db.session.scalar(select(exists().where(IS_PENDING)))
    except DBAPIError:
        return False
    finally:
        db.session.close()
