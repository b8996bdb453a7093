import pytest
from sqlalchemy import func, select, text, update

from pm.extensions.database import db
from pm.outbox import queue, transitions
from pm.outbox.figures.models import RuleCount
from pm.outbox.models import IS_PENDING, Email, Status
from tests.support.builders import emails, make_rule, placed, report, the_email


def test_a_change_of_status_returns_just_the_rows_that_it_changed(app):
    make_rule()
    report(placed("1"), placed("2", email="no address"))
    waiting, failed = emails()
    assert transitions.set_status(Status.CANCELLED, IS_PENDING) == [(waiting.id, "cancelled")]
    assert transitions.set_status(Status.CANCELLED, IS_PENDING) == []
    assert transitions.set_status(Status.PENDING, Email.id == failed.id) == [(failed.id, "pending")]
    assert [email.finished_at is None for email in emails()] == [False, True]


def test_an_insert_returns_and_counts_only_new_rows(app):
    old, new = make_rule(), make_rule("other", "OTHER")
    report(placed())
    email = the_email()
    same = (email.order_id, email.store_id, email.recipient, email.items, email.scheduled_at)
    created = transitions.create([queue.NewEmail(rule, *same).row() for rule in (old, new)])
    assert [(row.id, row.status) for row in created] == [(emails()[1].id, "pending")]
    matched = select(RuleCount.rule_id, func.sum(RuleCount.matched)).group_by(RuleCount.rule_id)
    assert dict(db.session.execute(matched).all()) == {old.id: 1, new.id: 1}


@pytest.mark.one_database
@pytest.mark.parametrize(
    "bypass",
    [
        "db.session.execute(update(Email).values({'attempts': 1, 'status': 'sent'}))",
        "db.session.query(Email).one().status = 'sent'; db.session.flush()",
        "db.session.execute(text('INSERT INTO emails SELECT * FROM emails WHERE 0'))",
    ],
)
def test_the_guard_on_all_tests_notices_another_module_that_writes_a_status(app, status_bypasses, bypass):
    make_rule()
    report(placed())
    exec(bypass, {"__name__": "pm.elsewhere", "db": db, "Email": Email, "update": update, "text": text})
    assert status_bypasses == ["pm.elsewhere"]
    status_bypasses.clear()
