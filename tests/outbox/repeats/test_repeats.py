from datetime import timedelta

import pytest
from sqlalchemy import true, update

from pm import clock
from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend
from pm.outbox.history.models import LedgerEntry
from pm.outbox.protocol.claiming import claim
from pm.rules.models import ONCE
from tests.support.builders import emails, event, make_rule, placed, report, send, set_settings
from tests.support.mail import HANG_UP


def statuses():
    return [email.status for email in emails()]


def test_by_default_a_buyer_gets_the_email_for_every_order(mail):
    make_rule()
    report(placed("1"), placed("2"))
    send()
    assert statuses() == ["sent", "sent"]


def test_two_orders_at_the_same_moment_do_not_get_round_once_for_each_buyer(mail):
    make_rule(repeat_days=ONCE)
    report(placed("1"), placed("2", email="ANN@example.com"), placed("3", email="bo@example.com"))
    send()
    assert statuses() == ["sent", "cancelled", "sent"]
    assert emails()[1].error == reasons.NO_REPEAT


def test_nor_do_two_workers(mail):
    make_rule(repeat_days=ONCE)
    report(placed("1"), placed("2"))
    assert (len(claim(1, idle=True)), claim(10, idle=True)) == (1, [])


@pytest.mark.parametrize(("days_ago", "status"), [(29, "cancelled"), (31, "sent")])
def test_a_rule_can_repeat_once_in_so_many_days(mail, days_ago, status):
    make_rule(repeat_days=30)
    report(placed("1"))
    send()
    db.session.execute(update(LedgerEntry).values(received_at=clock.now() - timedelta(days=days_ago)))
    report(placed("2"))
    send()
    assert statuses() == ["sent", status]


def test_an_email_that_was_cancelled_or_diverted_does_not_count_as_received(mail):
    make_rule(repeat_days=ONCE)
    report(placed("1"))
    report(event("order.cancelled", "1"), placed("2"))
    set_settings(test_mode="on", test_mode_recipient="tester@example.com")
    send()
    set_settings(test_mode="off")
    report(placed("3"))
    send()
    assert mail.recipients == ["tester@example.com", "ann@example.com"]


def test_an_email_in_doubt_counts_as_received_and_resend_overrides_that(mail):
    make_rule(repeat_days=ONCE)
    mail.on["DATA"] = HANG_UP
    report(placed("1"), placed("2"))
    send()
    assert statuses() == ["failed", "cancelled"]
    mail.on.clear()
    resend(true())
    send()
    assert statuses() == ["sent", "sent"]


def test_what_the_buyer_received_is_not_sent_again_for_an_edit_of_the_order(mail):
    make_rule("solvents")
    make_rule("saws", "SAW")
    report(placed("1"))
    send()
    report(placed("2", replaces="1"))
    report(placed("3", "SOLV-5", "SAW", replaces="2"))
    send()
    assert [(email.rule_name, email.status) for email in emails()] == [("solvents", "sent"), ("saws", "sent")]


def test_what_still_waited_goes_once_for_the_edited_order(mail):
    make_rule()
    report(placed("1"))
    report(placed("2", replaces="1"))
    send()
    assert (statuses(), mail.only.subject) == (["cancelled", "sent"], "Order 2")


def test_an_edit_that_arrives_during_the_send_does_not_mail_the_buyer_again(app, mail):
    def edit(_address):
        with app.app_context():
            report(placed("2", replaces="1"))

    make_rule()
    report(placed("1"))
    mail.on["DATA"] = edit
    send()
    send()
    assert (statuses(), emails()[1].error) == (["sent", "cancelled"], reasons.ALREADY_RECEIVED)
