from sqlalchemy import update

from pm.extensions.database import db
from pm.outbox.models import Email
from pm.outbox.protocol.claiming import anything_to_do, claim
from pm.outbox.protocol.rate_limit import RateLimitEntry
from pm.sending.sender import send_due
from tests.support.builders import ago, make_rule, make_store, placed, report, set_settings


def queue(count, first=0, **view):
    report(*(placed(str(id), email=f"buyer{id}@example.com", **view) for id in range(first, first + count)))


def test_all_workers_together_take_at_most_batch_size_emails_in_a_minute(mail):
    set_settings(batch_size=3)
    make_rule()
    queue(7)
    send_due()
    send_due()
    assert (len(mail.received), anything_to_do()) == (3, False)
    db.session.execute(update(RateLimitEntry).values(at=ago(seconds=61)))
    assert anything_to_do()
    send_due()
    assert len(mail.received) == 6


def test_orders_emails_go_first_and_a_mailing_takes_four_fifths_at_most(mail):
    set_settings(batch_size=11)
    make_rule()
    queue(12)
    db.session.execute(update(Email).values(bulk=True))
    queue(1, first=20)
    assert [each.bulk for each in claim(100, idle=True)] == [False] + [True] * 9
    queue(2, first=30)
    assert [each.bulk for each in claim(100, idle=True)] == [False]


def test_held_emails_use_none_of_the_pace(mail):
    held = make_store("de")
    set_settings(batch_size=2)
    make_rule()
    queue(3, store="de")
    queue(2, first=10)
    set_settings(held, test_mode="on")
    send_due()
    assert sorted(mail.recipients) == ["buyer10@example.com", "buyer11@example.com"]
