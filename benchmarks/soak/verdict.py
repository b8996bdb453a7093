"""Holds the log against the evidence. Each check yields its breaches."""

import json
import math
from bisect import bisect_right
from collections import Counter, defaultdict

from benchmarks.soak.evidence import FOLLOW_UP, RECALL, REMINDER, SHEET, Key
from pm.orders.models import OrderState
from pm.outbox import reasons
from pm.outbox.models import Status
from pm.webhooks.models import MessageState

# From the lowest to the highest.
DELIVERIES = {"deferred": "delayed", "delivered": "delivered", "bounce": "bounced", "spamreport": "complained"}


class Verdict:
    def __init__(self, evidence, log):
        self.evidence, self.log = evidence, log
        self.entries = {entry.key: entry for entry in log.emails}  # a cancelled reminder may have a successor
        self._first_emails = [round.first_email for round in evidence.rounds]
        self.breaches = {check.__name__.replace("_", " "): list(check(self)) for check in CHECKS}

    @property
    def failed(self):
        return {name: found for name, found in self.breaches.items() if found}

    def arrivals(self, key):
        return self.evidence.arrivals.get(key, [])

    def reports(self, key):
        return {event for each in self.arrivals(key) for event in self.evidence.reports.get(each.token, ())}

    def is_sent(self, key):
        return key in self.entries and self.entries[key].status == Status.SENT

    def round_of(self, entry):
        return self.evidence.rounds[bisect_right(self._first_emails, entry.id) - 1]

    def is_forgotten(self, entry):
        """A restore took away what had become of it, or of the email that it follows."""
        sheet = self.entries.get(Key(SHEET, entry.key.order)) if entry.key.kind == FOLLOW_UP else None
        if sheet and entry.restored and self.is_forgotten(sheet):
            return True  # a late report has queued it, perhaps in the next round
        known = self.round_of(entry).sent_in_backup
        return known is not None and entry.id not in known

    def name(self, key):
        entry = self.entries.get(key)
        return f"{key} ({entry.status}, {entry.error or 'no error'}; {self.round_of(entry)})" if entry else str(key)

    def announced(self):
        """The ids of the webhooks for each event. Those that a restore took out of the log were the original's."""
        ids = defaultdict(set)
        for id, body in self.evidence.posts:
            if id in self.log.messages:
                data = body["data"]
                ids[body["type"], data.get("id") or data.get("order") or data["recipient"]].add(id)
        return ids

    def reported(self, event):
        """The addresses."""
        arrivals = (each for arrivals in self.evidence.arrivals.values() for each in arrivals)
        return {each.recipient for each in arrivals if event in self.evidence.reports.get(each.token, ())}


def crashes(verdict):
    yield from verdict.evidence.crashes


def duplicates(verdict):
    for key, arrivals in verdict.evidence.arrivals.items():
        if len(arrivals) > 1 + verdict.evidence.resends[key]:
            yield f"{verdict.name(key)} arrived {len(arrivals)} times"


def lost_emails(verdict):
    """Whoever is owed an email has one in the log."""
    evidence, owed = verdict.evidence, []
    for number, order in evidence.orders.items():
        if order.versions[-1].skus and not order.cancelled:
            owed.append(Key(SHEET, number))
        if verdict.is_sent(Key(SHEET, number)) and _keeps_a_line(verdict, number):
            owed.append(Key(FOLLOW_UP, number))
    for recall in evidence.recalls:
        for key in (Key(RECALL, number) for number in recall.orders):
            owed.append(key)
            is_reached = (
                verdict.is_sent(key) and not verdict.entries[key].doubts and "bounce" not in verdict.reports(key)
            )
            if recall.reminded and is_reached and key.order not in evidence.answers:
                owed.append(Key(REMINDER, key.order))
    yield from (f"{key} is not in the log" for key in owed if key not in verdict.entries)


def _keeps_a_line(verdict, number):
    """One of those that the sheet listed was in every version of the order."""
    kept = frozenset.intersection(*(each.skus for each in verdict.evidence.orders[number].versions))
    return any(kept & each.skus for each in verdict.arrivals(Key(SHEET, number)))


def sent_without_arriving(verdict):
    for entry in verdict.log.emails:
        if entry.status == Status.SENT and entry.token not in [each.token for each in verdict.arrivals(entry.key)]:
            yield verdict.name(entry.key)


def arrived_without_record(verdict):
    for key, arrivals in verdict.evidence.arrivals.items():
        entry, sheet = verdict.entries.get(key), verdict.entries.get(Key(SHEET, key.order))
        if key.kind == FOLLOW_UP and sheet and sheet.doubts and verdict.is_forgotten(sheet):
            continue  # the original sent it, and the restored database does not know that it was due
        known = entry and verdict.evidence.resends[key] + entry.doubts + (entry.status == Status.SENT)
        if arrivals and not known:
            yield verdict.name(key)


def unsent_without_cause(verdict):
    """The reason is true, too."""
    evidence, bounced = verdict.evidence, verdict.reported("bounce")
    for entry in verdict.log.emails:
        order = evidence.orders.get(entry.key.order)
        causes = {
            **dict.fromkeys(reasons.IN_DOUBT, entry.doubts),
            reasons.KILLS_WORKERS: True,  # a machine that is busy enough lets five short leases run out
            reasons.CANCELLED_BY: entry.key in evidence.cancels,
            reasons.ANSWERED: entry.key.kind == REMINDER and entry.key.order in evidence.answers,
            reasons.ORDER_CLOSED[OrderState.CANCELLED]: order and order.cancelled,
            reasons.LINES_GONE: order and _has_lost_its_lines(verdict, entry.key, order),
            reasons.SUPPRESSED: bounced & _addresses(evidence, entry.key.order),
        }
        if entry.status != Status.SENT and not causes.get(entry.error):
            yield verdict.name(entry.key)


def _has_lost_its_lines(verdict, key, order):
    if key.kind == FOLLOW_UP:
        return not _keeps_a_line(verdict, key.order)
    # A sheet comes back with its lines, unless the order has been cancelled or the buyer may have it.
    stays_cancelled = order.cancelled or verdict.evidence.resends[key]
    return any(not each.skus for each in order.versions[0 if stays_cancelled else -1 :])


def _addresses(evidence, number):
    order = evidence.orders.get(number)
    return {each.address for each in order.versions} if order else {f"{number.lower()}@example.com"}


def needless_doubts(verdict):
    """A restore may leave one on each email that its backup did not know to be sent."""
    doubts = Counter()
    for entry in verdict.log.emails:
        doubts[id(verdict.round_of(entry))] += max(0, entry.doubts - verdict.is_forgotten(entry))
    for round in verdict.evidence.rounds:
        if doubts[id(round)] > round.doubts_allowed:
            yield f"{doubts[id(round)]} emails are in doubt after {round}"


def missed_edits(verdict):
    """An email shows its order as it was acknowledged before the hand-over, or a later version."""
    for number, order in verdict.evidence.orders.items():
        for key in (Key(SHEET, number), Key(FOLLOW_UP, number)):
            for arrival in verdict.arrivals(key)[: not verdict.evidence.resends[key]]:
                known = [at for at, each in enumerate(order.versions) if each.acknowledged_at < arrival.accepted_at]
                if not any(_shows(key, arrival, each) for each in order.versions[max(known, default=0) :]):
                    yield f"{verdict.name(key)} is {arrival}, of {order.versions}"


def _shows(key, arrival, version):
    """A follow-up takes no new line."""
    has_lines = arrival.skus == version.skus if key.kind == SHEET else arrival.skus <= version.skus
    return arrival.skus and has_lines and arrival.recipient == version.address


def follow_ups_of_nothing(verdict):
    for key, arrivals in verdict.evidence.arrivals.items():
        if key.kind == FOLLOW_UP and arrivals and not verdict.arrivals(Key(SHEET, key.order)):
            yield verdict.name(key)


def needless_reminders(verdict):
    """To a buyer who had answered, or whom the recall never reached."""
    for key, arrivals in verdict.evidence.arrivals.items():
        if key.kind == REMINDER and arrivals and not verdict.evidence.resends[key]:
            has_answered = verdict.evidence.answers.get(key.order, math.inf) < arrivals[0].accepted_at
            if has_answered or not verdict.arrivals(Key(RECALL, key.order)):
                yield verdict.name(key)


def wrong_recall_figures(verdict):
    for recall in verdict.evidence.recalls:
        true = {"affected": len(recall.orders), "answered": len(verdict.evidence.answers.keys() & recall.orders)}
        if not true.items() <= (figures := verdict.log.figures.get(recall.rule_id, {})).items():
            yield f"the recall of {recall.orders} counts {figures}, and not {true}"


def wrong_proofs(verdict):
    """A sent email has its proof, and none has more proofs than arrivals."""
    for entry in verdict.log.emails:
        arrivals = len(verdict.arrivals(entry.key))
        if arrivals and not (entry.status == Status.SENT) <= entry.proofs <= arrivals:
            yield f"{verdict.name(entry.key)} has {entry.proofs} proofs"


def lost_reports(verdict):
    """An email shows the highest report on its latest attempt, and any but a delay settles a doubt."""
    for entry in verdict.log.emails:
        reports = verdict.evidence.reports.get(entry.token, ())
        highest = DELIVERIES.get(max(reports, key=list(DELIVERIES).index, default=None))
        if entry.delivery != highest or (highest not in (None, "delayed") and entry.status != Status.SENT):
            yield f"{verdict.name(entry.key)} shows {entry.delivery} after {reports}"


def lost_webhooks(verdict):
    announced, received = verdict.announced(), {id for id, _ in verdict.evidence.posts}
    events = [(f"email.{state}", entry.id) for entry in verdict.log.emails for state in (entry.status, entry.delivery)]
    events += [("buyer.responded", number) for number in verdict.evidence.answers]
    untold = ("email.pending", "email.delayed", "email.None")
    yield from (f"{event} was not announced" for event in events if event[0] not in untold and event not in announced)
    for id, state in verdict.log.messages.items():
        if state != MessageState.ACCEPTED or id not in received:
            yield f"{id} is {state}, and was {'received' if id in received else 'not received'}"


def doubled_webhooks(verdict):
    """A message may come twice under one id, by which the receiver skips it. So each event needs just one id."""
    resends = {entry.id: verdict.evidence.resends[entry.key] for entry in verdict.log.emails}
    for (type, subject), ids in verdict.announced().items():
        # An email can fail, or be cancelled, more than once.
        if type not in ("email.failed", "email.cancelled") and len(ids) > 1 + resends.get(subject, 0):
            yield f"{type} for {subject} has {len(ids)} ids"
    messages = {(id, json.dumps(body)) for id, body in verdict.evidence.posts}
    for side in zip(*messages, strict=True):
        yield from (f"{each} is in {count} different messages" for each, count in Counter(side).items() if count > 1)


CHECKS = (
    *(crashes, duplicates, lost_emails, sent_without_arriving, arrived_without_record, unsent_without_cause),
    *(needless_doubts, missed_edits, follow_ups_of_nothing, needless_reminders, wrong_recall_figures, wrong_proofs),
    *(lost_reports, lost_webhooks, doubled_webhooks),
)
