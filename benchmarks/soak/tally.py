"""Counts what a soak did. The counts of several can be added up."""

from collections import Counter

from benchmarks.soak.evidence import KINDS
from pm.outbox import reasons
from pm.outbox.models import Status


def tally(verdict):
    evidence, emails = verdict.evidence, verdict.log.emails
    statuses, errors = Counter(each.status for each in emails), Counter(each.error for each in emails)
    doubts = [entry for entry in emails if entry.doubts]
    return {
        "faults": sum(len(round.faults) for round in evidence.rounds),
        "restores": sum(round.sent_in_backup is not None for round in evidence.rounds),
        "orders": len(evidence.orders),
        "edits": sum(len(order.versions) - 1 for order in evidence.orders.values()),
        "recalls": len(evidence.recalls),
        "answers": len(evidence.answers),
        "resends": evidence.resends.total(),
        **{
            f"{kind}s arrived": sum(len(found) for key, found in evidence.arrivals.items() if key.kind == kind)
            for kind in KINDS
        },
        "sent": statuses[Status.SENT],
        "cancelled": statuses[Status.CANCELLED],
        "failed": statuses[Status.FAILED],
        "failed for five lost leases": errors[reasons.KILLS_WORKERS],
        "doubts by a restore": sum(map(verdict.is_forgotten, doubts)),
        "doubts by other faults": sum(not verdict.is_forgotten(entry) for entry in doubts),
        "doubts settled": sum(entry.status == Status.SENT for entry in doubts),
        "reports": sum(map(len, evidence.reports.values())),
        "webhooks": (webhooks := len({id for id, _ in evidence.posts})),
        "webhooks repeated": len(evidence.posts) - webhooks,
    }
