"""The database refuses one email's record for good."""

import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError

from pm.extensions.database import db, is_postgresql
from pm.outbox import reasons
from pm.outbox.history.models import LedgerEntry
from pm.sending.commit_queue import committed
from tests.support.builders import PDF, emails, make_rule, placed, report, send

BUYERS = ["ann@example.com", "odd@example.com", "bob@example.com"]
ODD = "recipient = 'odd@example.com'"


@pytest.fixture
def forbid(mail):
    """Queues three emails, and gives a way to add a constraint."""
    make_rule(pdfs={"sheet.pdf": PDF})
    report(*(placed(str(id), email=buyer) for id, buyer in enumerate(BUYERS)))
    undo = []

    def add(table, *conditions):
        if is_postgresql():
            rule = f"ALTER TABLE {table} ADD CONSTRAINT odd CHECK (NOT ({' AND '.join(conditions)}))"
            undo.append(f"ALTER TABLE {table} DROP CONSTRAINT odd")
        else:
            when = " AND ".join(f"NEW.{each}" for each in conditions)
            change = "UPDATE" if table == "emails" else "INSERT"
            refuse = "BEGIN SELECT RAISE(ABORT, 'odd'); END"
            rule = f"CREATE TRIGGER odd_{table} BEFORE {change} ON {table} WHEN {when} {refuse}"
            undo.append(f"DROP TRIGGER odd_{table}")
        db.session.execute(text(rule))
        db.session.commit()

    yield add
    db.session.rollback()
    for statement in undo:
        db.session.execute(text(statement))
    db.session.commit()


@pytest.mark.parametrize(("table", "history"), [("proofs", 1), ("attempts", 0)])
def test_an_accepted_email_is_sent_with_a_note_and_counts_as_received(forbid, mail, table, history):
    forbid(table, ODD)
    send()
    send()
    assert [(email.status, email.attempts) for email in emails()] == [("sent", 1)] * 3
    assert [len(email.history) for email in emails()] == [1, history, 1]
    assert [reasons.RECORD_INCOMPLETE in (email.note or "") for email in emails()] == [False, True, False]
    assert db.session.scalars(select(LedgerEntry.receipts)).all() == [1, 1, 1]
    assert sorted(mail.recipients) == sorted(BUYERS)


def test_an_outcome_of_which_nothing_is_taken_ends_in_doubt_and_is_not_sent_again(forbid, mail):
    forbid("emails", ODD, "status = 'sent'")
    forbid("attempts", ODD)
    send()
    db.session.execute(text("UPDATE emails SET lease_until = '2020-01-01' WHERE lease_until IS NOT NULL"))
    db.session.commit()
    send()
    assert [email.error for email in emails()] == [None, reasons.WORKER_LOST, None]
    assert sorted(mail.recipients) == sorted(BUYERS)


def test_an_email_whose_hand_off_is_refused_fails_and_is_not_transmitted(forbid, mail):
    forbid("emails", ODD, "marked_at IS NOT NULL")
    send()
    assert [email.status for email in emails()] == ["sent", "failed", "sent"]
    assert emails()[1].error.startswith(reasons.HAND_OFF_REFUSED)
    assert sorted(mail.recipients) == [BUYERS[0], BUYERS[2]]


def test_a_statement_that_can_never_work_is_not_repeated(app):
    with pytest.raises(DBAPIError):
        committed(lambda: db.session.execute(text("SELECT * FROM no_such_table")))
