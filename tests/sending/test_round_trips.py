"""What sending asks of the database. A connection waits for one commit between two messages."""

from queue import SimpleQueue
from threading import Timer

import pytest

from pm.extensions.database import is_postgresql
from pm.outbox.protocol.claiming import claim
from pm.outbox.protocol.holds import usable_servers
from pm.sending.commit_queue import CommitQueue, Entry, committed, write
from pm.sending.outage_policy import update_outage
from pm.sending.preparing import prepare
from tests.support.builders import PDF, emails, make_rule, placed, report, send
from tests.support.plans import noted_queries


def statements_of(work):
    with noted_queries(lambda statement, _: not statement.startswith("BEGIN") and statement) as statements:
        result = committed(work)
    return result, statements


@pytest.mark.parametrize("count", [2, 30])
def test_a_claim_and_a_commit_take_the_same_few_statements_for_any_number_of_emails(mail, count):
    make_rule(pdfs={"sheet.pdf": PDF})
    report(placed("first"))
    send()  # fills the caches
    report(*(placed(str(id), email=f"{id}@example.com") for id in range(count)))
    (server,) = committed(usable_servers)
    claims, claiming = statements_of(lambda: claim(count, idle=True))
    prepared, preparing = statements_of(lambda: prepare(claims))
    changes = [each.sent("250 OK", None) for each in prepared[::2]] + [each.hand_off() for each in prepared[1::2]]
    (marked, _), committing = statements_of(lambda: (write(changes), update_outage(changes, server)))
    assert len(marked) == sum(email.status == "sent" for email in emails()[1:]) == count / 2
    assert (len(claiming), len(preparing), len(committing)) == ((14, 9, 8) if is_postgresql() else (11, 9, 10))
    assert committing[-1].startswith("UPDATE database_identity")  # every sender waits for that row


def test_a_commit_waits_for_the_other_connections_marks_but_not_for_one_that_is_slow():
    queue, outcome = CommitQueue(), Entry("outcome", last=True)
    first, second = (Entry(name, last=False, confirmation=SimpleQueue()) for name in ("first", "second"))
    queue._entries.put(outcome)
    queue._entries.put(first)
    Timer(0.05, queue._entries.put, [second]).start()
    assert queue.collect(timeout=0, connections=2, linger=600) == [outcome, first, second]
    queue._entries.put(first)
    assert queue.collect(timeout=0, connections=2, linger=0.01) == [first]
