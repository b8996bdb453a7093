from datetime import timedelta

import pytest
from sqlalchemy import select, update

from pm import clock
from pm.content.models import Template
from pm.extensions.database import db
from pm.outbox.by_hand.changes import resend_to
from pm.privacy.actions import erase, export
from pm.recalls import actions, background
from pm.recalls.buyers import GROUPS, listed
from pm.recalls.figures import Figures
from pm.recalls.letters import letters_for
from pm.recalls.models import RecallBuyer, RecallDay
from tests.support.builders import emails, event, make_rule, make_template, placed, report, send, set_settings
from tests.support.commands import pm
from tests.support.delivery import NO_SUCH_USER, about, apply
from tests.support.mailings import queued
from tests.support.recalls import answer_path, buyer, mail_to, past_buyers, reported, sent_recall, totals


def days_later(monkeypatch, days):
    moment = clock.now() + timedelta(days=days)
    monkeypatch.setattr(clock, "now", lambda: moment)


def test_the_figures_follow_reports_and_a_corrected_address(mail):
    rule = sent_recall()
    assert totals(rule) == {"affected": (4, 6), "told": (3, 5)}

    apply(about(mail_to(mail, "ann")[0], "delivered"), about(mail_to(mail, "bob")[0], "hard_bounce", NO_SUCH_USER))
    assert totals(rule) == {"affected": (4, 6), "told": (2, 4), "delivered": (1, 3)}
    assert (reported()["3"]["status"], NO_SUCH_USER in reported()["3"]["reason"]) == ("not_reached", True)

    resend_to(next(each for each in emails() if each.recipient == "bob@example.com"), "rob@example.com")
    assert reported()["3"]["status"] == "pending"
    send()
    assert totals(rule)["told"] == (3, 5)
    assert reported()["3"]["recipient"] == "rob@example.com"


def test_a_late_bounce_of_an_earlier_attempt_is_counted(mail):
    rule = sent_recall()
    mail.on["RCPT"] = "550 5.1.1 no such user"
    resend_to(next(each for each in emails() if each.recipient == "bob@example.com"), "rob@example.com")
    send()
    assert totals(rule)["told"] == (3, 5)
    apply(about(mail_to(mail, "bob")[0], "hard_bounce"))
    assert totals(rule)["told"] == (2, 4)


def test_a_second_mailing_counts_nobody_twice(mail):
    rule = sent_recall()
    queued(rule)
    send()
    assert totals(rule) == {"affected": (4, 6), "told": (3, 5)}


def test_a_buyer_who_had_their_orders_own_email_is_affected_with_all_their_units(mail):
    past_buyers()
    rule = make_rule("recall", choices=["refund"])
    report(placed("6", email="bob@example.com"), placed("7", email="eve@example.com"), event("order.cancelled", "7"))
    send()
    queued(rule)
    send()
    assert totals(rule) == {"affected": (4, 7), "told": (3, 6)}


def test_choices_that_are_added_later_take_in_the_earlier_emails_and_the_same_report(mail):
    rule = sent_recall(choices=[])
    before = reported()
    assert (before["2"]["units"], before["2"]["choice"], background.due()) == (3, None, [])
    rule.choices = ["refund"]
    db.session.commit()
    assert background.due() == [rule.id]
    background.step(rule.id, seconds=60)
    assert (background.due(), reported()) == ([], before)


def test_test_mode_tells_nobody(mail):
    set_settings(test_mode=True, test_mode_recipient="staff@example.com")
    assert totals(sent_recall()) == {"affected": (4, 6)}


def test_a_past_month_stays_as_it_was_after_a_bounce_an_erasure_a_change_of_mind_and_pruning(mail, client, monkeypatch):
    rule = sent_recall()
    client.post(answer_path(mail, "ann"), data={"choice": "repair"})
    totals(rule)
    month = clock.now().date().replace(day=1)
    days_later(monkeypatch, 35)
    closed = list(Figures(rule.id).month_rows("recall", month))
    assert ("recall", f"{month:%Y-%m}", "answered", 1, 3, 1, 3, "yes") in closed

    apply(about(mail_to(mail, "bob")[0], "hard_bounce"))
    client.post(answer_path(mail, "ann"), data={"choice": "refund"})
    assert export("ann@example.com")["recalls"][0]["choice"] == "refund"
    erase("ann@example.com")
    assert (reported()["2"]["recipient"], export("ann@example.com")["recalls"]) == ("", [])
    now = {"affected": (4, 6), "told": (2, 4), "answered": (1, 3), "chose:refund": (1, 3)}
    assert totals(rule) == now

    days_later(monkeypatch, 4000)
    pm("prune")
    assert (emails(), db.session.scalars(select(RecallBuyer)).all()) == ([], [])
    assert list(Figures(rule.id).month_rows("recall", month)) == closed
    assert totals(rule) == now


def test_without_a_worker_an_email_counts_in_the_month_in_which_it_went(mail):
    past_buyers()
    queued(rule := make_rule("recall", active=False, choices=["refund"]))
    pm("send", "--drain")
    assert Figures(rule.id).totals()["told"] == (3, 5)


def test_a_letter_has_the_confirmed_text_whatever_becomes_of_the_template(mail):
    rule = sent_recall(template=make_template("<p>Stop using it.</p>"))
    db.session.get(Template, rule.template_id).body = "<p>Carry on.</p>"
    db.session.commit()
    assert ["Stop using it." in each.body.html for each in letters_for(rule.id)] == [True]


def test_a_buyer_who_no_longer_owns_the_product_waits_for_no_correction(mail):
    rule = sent_recall()
    actions.answer(buyer(rule, "3"), "not-owned")
    actions.answer(buyer(rule, "4"), "repair")
    assert [row.Order.number for row in db.session.execute(listed(rule.id).where(GROUPS["to_correct"]))] == ["4"]


def test_a_clock_that_is_behind_books_nothing_on_an_earlier_day(mail):
    rule = sent_recall()
    totals(rule)
    db.session.execute(update(RecallDay).values(day=(tomorrow := clock.now().date() + timedelta(days=1))))
    actions.answer(buyer(rule, "3"), "repair")
    assert set(db.session.scalars(select(RecallDay.day))) == {tomorrow}


@pytest.mark.one_database
def test_a_refund_as_the_remedy_leaves_the_buyer_affected(mail):
    rule = sent_recall()
    report(event("order.refunded", "3"))
    assert totals(rule)["affected"] == (4, 6)
