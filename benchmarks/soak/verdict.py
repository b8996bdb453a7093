"""Holds the log against what the mail server counted."""

from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import select

from pm.extensions.database import db
from pm.orders.models import Order, OrderState
from pm.outbox import reasons
from pm.outbox.models import Attempt, Email, Result, Status

_OTHER_FAULTS = (reasons.CONNECTION_LOST, reasons.UNREACHABLE, reasons.KILLS_WORKERS, reasons.CANCELLED_BY)


@dataclass(frozen=True)
class Round:
    orders: range
    faults: list

    def __str__(self):
        return " and ".join(map(str, self.faults))


@dataclass
class Verdict:
    counts: Counter = field(default_factory=Counter)
    breaches: list[str] = field(default_factory=list)


def address_of(number):
    return f"buyer{number}@example.com"


def judge(cluster, rounds):
    verdict = Verdict(breaches=list(cluster.crashes))
    states = dict(db.session.execute(select(Order.external_id, Order.state)).all())
    emails = {email.recipient: email for email in db.session.scalars(select(Email))}
    in_doubt = select(Attempt.recipient).where(Attempt.result.in_([Result.DOUBTFUL, Result.INTERRUPTED]))
    doubts = Counter(db.session.scalars(in_doubt))
    for round in rounds:
        for number in round.orders:
            address = address_of(number)
            email, arrivals = emails.get(address), cluster.sink.arrivals[address]
            resends = cluster.resends[email.id] if email else 0
            verdict.counts[email.status if email else "cancelled before it queued"] += 1
            verdict.counts.update(received=arrivals, resends=resends, doubts=doubts[address])
            verdict.counts["doubts after a restore"] += doubts[address] * (address in cluster.forgotten)
            if breach := _breach(states.get(str(number)), email, arrivals, resends, doubts[address]):
                verdict.breaches.append(f"order {number}: {breach}, after {round}")
        # A restore may leave a doubt on each email that its backup did not know to be finished, and on no other.
        caused = sum(max(0, doubts[each] - (each in cluster.forgotten)) for each in map(address_of, round.orders))
        if caused > sum(fault.doubts_allowed for fault in round.faults):
            verdict.breaches.append(f"{caused} emails in doubt, after {round}")
    return verdict


def _breach(order_state, email, arrivals, resends, doubts):
    if arrivals > 1 + resends:
        return f"duplicate, received {arrivals} times"
    if not email:
        return None if order_state == OrderState.CANCELLED and not arrivals else "acknowledged, and has no email"
    if email.status == Status.SENT:
        return None if arrivals else "marked Sent, and did not arrive"
    causes = [*_OTHER_FAULTS, *(reasons.IN_DOUBT if doubts else ()), reasons.ORDER_CLOSED.get(order_state)]
    if not email.error or email.error.without_detail() not in causes:
        return f"{email.status} for no reason that the soak gave it: {email.error}"
    return f"{email.status}, though it arrived" if arrivals > resends + doubts else None
