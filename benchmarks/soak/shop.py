"""Places orders, and edits and cancels some while their emails wait or are being sent."""

import time
from datetime import timedelta
from itertools import count
from threading import Lock

from benchmarks.installation import BEARER
from benchmarks.soak.evidence import Order, Version
from pm import clock
from tests.support.builders import event, line, order

SKUS = frozenset({"SOLV-1", "SOLV-2"})


class Shop:
    def __init__(self, client, orders, random):
        self._client, self._orders, self._random = client, orders, random
        self._numbers, self._placed_at, self._lock = count(1), {}, Lock()

    def sell(self, orders):
        """In single events and arrays. A third of the orders are edited, and a fifth of the events come twice."""
        random, steps = self._random, []
        with self._lock:
            for position in range(orders):
                number = str(next(self._numbers))
                events = [self._place(number), *(self._edit(number) for _ in range(random.choice([0, 0, 0, 0, 1, 2])))]
                if random.random() < 0.03:
                    self._orders[number].cancelled = True
                    events.append((event("order.cancelled", number), None))
                for each in events:
                    steps += [(position, each)] * random.choice([1, 1, 1, 1, 2])
                    position += random.uniform(0, orders / 2)
            events = [each for _, each in sorted(steps, key=lambda step: step[0])]
            while events:
                size = random.choice([1, 1, 5, 10])
                self._report(events[:size])
                del events[:size]

    def edit(self, numbers):
        """Returns once the edits are acknowledged."""
        with self._lock:
            reply = self._report([self._edit(number) for number in numbers])
        reply.result()

    def _place(self, number):
        skus = self._random.choice([{"SOLV-1"}] * 5 + [SKUS] * 4 + [set()])
        self._placed_at[number] = clock.now()
        self._orders[number] = Order([Version(f"buyer{number}@example.com", frozenset(skus))])
        return self._event("order.placed", number)

    def _edit(self, number):
        """Changes the address, or adds or removes a line."""
        versions = self._orders[number].versions
        if sku := self._random.choice([*sorted(SKUS), None]):
            versions.append(Version(versions[-1].address, versions[-1].skus ^ {sku}))
        else:
            versions.append(Version(f"buyer{number}.{len(versions)}@example.com", versions[-1].skus))
        return self._event("order.updated", number)

    def _event(self, type, number):
        versions, placed_at = self._orders[number].versions, self._placed_at[number]
        lines = [line(sku, id=sku) for sku in ("BRUSH", *sorted(versions[-1].skus))]
        updated_at = placed_at + timedelta(microseconds=len(versions))
        times = {"placed_at": placed_at.isoformat(), "updated_at": updated_at.isoformat()}
        return event(type, order(number, email=versions[-1].address, lines=lines, **times)), versions[-1]

    def _report(self, events):
        bodies, versions = zip(*events, strict=True)

        def acknowledged():
            for version in filter(None, versions):
                version.acknowledged_at = min(version.acknowledged_at, time.monotonic())

        body = bodies[0] if len(bodies) == 1 else bodies
        return self._client.post("/api/v1/events", acknowledged, json=body, headers=BEARER)
