import time
from functools import partial
from random import Random
from statistics import quantiles

from sqlalchemy import func, select

from benchmarks.figures import Figure, in_turns, peak_megabytes
from benchmarks.installation import BEARER
from benchmarks.message import order_placed
from benchmarks.senders import senders
from pm.extensions.database import db
from pm.stores.settings import Settings
from tests.support.builders import make_rule
from tests.support.servers import wait_until

CONNECTIONS = 64
DEFAULT_CONNECTIONS = Settings.smtp_connections


def sending(postgresql):
    """The peer's threads are the numbers at which it did best on two cores. Each round lasts about ten seconds."""
    with senders(postgresql) as both:
        own, library, peer = in_turns(
            partial(both.our_rate, "OWN", 8_000, CONNECTIONS),
            partial(both.our_rate, "LIBRARY", 8_000, CONNECTIONS),
            partial(both.peers_rate, True, 1_200, threads=3),
        )
        yield _against("Sending with a 200 KB PDF, against the peer", own, peer, 7)
        yield _against("Sending a library document, against a rule's own PDF", library, own, 0.8)
        plain = partial(both.our_rate, "PLAIN", 10_000, CONNECTIONS)
        many, default, peer = in_turns(
            plain,
            partial(both.our_rate, "PLAIN", 4_000, DEFAULT_CONNECTIONS),
            partial(both.peers_rate, False, 6_000, threads=1),
        )
        yield _against("Sending plain, against the peer", many, peer, 1.5)
        yield _against(f"The same with the default {DEFAULT_CONNECTIONS} connections", default, peer, 1)
        both.sink.latency = 0.05
        slow = in_turns(plain, partial(both.peers_rate, False, 6_000, threads=32))
        yield _against("Sending to a relay that takes 50 ms, against the peer", *slow, 1.5)


def latency(postgresql):
    random, waits = Random(0), []
    with senders(postgresql) as idle:
        make_rule()
        idle.site.serve("web")
        for number in range(40):
            time.sleep(random.random() / 2)  # so that events fall anywhere between the scheduler's ticks
            event, started = order_placed(number), time.perf_counter()
            idle.site.http.post("/api/v1/events", json=event, headers=BEARER).raise_for_status()
            arrival = partial(idle.sink.arrived_at.get, event["order"]["customer"]["email"])
            waits.append(wait_until(arrival) - started)
    p95 = quantiles(waits, n=20)[-1]
    yield Figure("From an event to the mail server when idle, p95", p95, " s", "40 events", at_most=2)


def memory(postgresql):
    with senders(postgresql, workers=1) as one:
        one.our_rate("OWN", 6_000, CONNECTIONS)
        early = peak_megabytes(one.workers[0].pid)
        one.our_rate("OWN", 54_000, CONNECTIONS)
        late = peak_megabytes(one.workers[0].pid)
        stored = db.session.scalar(select(func.pg_database_size(func.current_database())))
    yield Figure("A worker's peak memory after 60,000 emails", late, " MB", "each with the PDF", at_most=200)
    yield Figure("The same, against 6,000 emails", late / early, "×", f"{late:.0f} and {early:.0f} MB", at_most=1.1)
    yield Figure("The database, for each email with its order and proof", stored / 60_000 / 1000, " kB", "with indexes")


def _against(work, ours, theirs, target):
    return Figure(work, ours / theirs, "×", f"{ours:.0f} and {theirs:.0f} emails a second", at_least=target)
