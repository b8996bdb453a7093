"""A mail server that notes each message, and reports on it as SendGrid would: early or late, twice, in any order."""

import asyncio
import re
import time
from email import message_from_bytes
from queue import SimpleQueue

from benchmarks.sink import Sink
from benchmarks.soak.evidence import FOLLOW_UP, RECALL, REMINDER, SHEET, Arrival, Key
from pm.outbox.delivery.tokens import find_token
from tests.support.buyer_page import links_in
from tests.support.delivery import BEARER, NO_SUCH_USER

_GOOD = [[], [], ["delivered"], ["delivered"], ["deferred"], ["deferred", "delivered"]]
_BOUNCES, _COMPLAINTS = [["deferred", "bounce"]], [["delivered", "spamreport"]]
# Complaints would pause a mailing, and a buyer whose reminder bounces may be reminded again.
_STORIES = {
    **dict.fromkeys((SHEET, FOLLOW_UP), _GOOD * 2 + _BOUNCES + _COMPLAINTS),
    RECALL: _GOOD + _BOUNCES,
    REMINDER: _GOOD,
}


class Relay(Sink):
    def __init__(self, client, evidence, random):
        super().__init__(latency=0.02)
        self._client, self._evidence, self._random = client, evidence, random
        self._accepted_at = {}
        self.soon, self.late = SimpleQueue(), SimpleQueue()  # reports to post in this round, and in the next
        self.answer_paths = {}  # by order

    def accept(self, recipient):
        self._accepted_at.setdefault(recipient, time.monotonic())

    async def take(self, recipient, message):
        message = message_from_bytes(bytes(message))
        kind, number, *skus = re.sub("^Reminder: recall", REMINDER, message["Subject"]).split()
        token, accepted_at = find_token(message["Message-ID"]), self._accepted_at.pop(recipient, 0)
        self._evidence.arrivals[Key(kind, number)].append(Arrival(recipient, frozenset(skus), token, accepted_at))
        if kind == RECALL:
            html = next(part for part in message.walk() if part.get_content_type() == "text/html")
            links = links_in(html.get_payload(decode=True).decode())
            self.answer_paths[number] = next(path for path in links if path.endswith("/answer"))
        early = SimpleQueue()
        for event in self._random.choice(_STORIES[kind]):
            report = {"event": event, "email": recipient, "pm": token, "reason": NO_SUCH_USER * (event == "bounce")}
            for _ in range(self._random.choice([1, 1, 2])):
                self._random.choice([early, self.soon, self.soon, self.late]).put(report)
        if reply := self.report(early):  # before the sender has our answer
            await asyncio.wrap_future(reply)

    def report(self, queue):
        if reports := [queue.get() for _ in range(queue.qsize())]:
            for each in reports:
                self._evidence.reports[each["pm"]].append(each["event"])
            return self._client.post("/api/v1/feedback/sendgrid", json=reports, headers=BEARER)
        return None
