from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from sqlalchemy import select, update

from pm.extensions.database import db
from pm.mailings.actions import stop
from pm.outbox import reasons
from pm.outbox.models import Attempt, Mailing
from pm.recalls import actions, background, reminders
from pm.rules.ruleset import rule_named
from tests.support.builders import ago, emails, make_rule, send
from tests.support.commands import pm
from tests.support.delivery import about, apply
from tests.support.recalls import answer_path, buyer, mail_to, reported, sent_recall, totals


def remind():
    return pm("mailing", "remind", "recall", "--yes").stdout


def test_only_those_who_were_reached_and_are_silent_are_reminded_once_a_day(mail, client):
    rule = sent_recall()
    client.post(answer_path(mail, "cy"), data={"choice": "not-owned"})
    apply(about(mail_to(mail, "bob")[0], "hard_bounce"))

    assert (remind(), remind()) == ("1 buyer to remind\n", "0 buyers to remind\n")
    send()
    assert remind() == "0 buyers to remind\n"
    assert [each.subject for each in mail_to(mail, "ann")] == ["Order 2", "Reminder: Order 2"]
    assert (len(mail.received), len(reported()), totals(rule)["reminded"]) == (4, 4, (1, 3))

    db.session.execute(update(Attempt).values(at=ago(hours=25)))
    assert remind() == "1 buyer to remind\n"
    send()
    totals(rule)
    assert [event.step for event in buyer(rule, "1").history] == ["reminded", "reminded"]


def test_an_answer_cancels_the_reminder_that_waits(mail, client):
    sent_recall()
    remind()
    client.post(answer_path(mail, "ann"), data={"choice": "repair"})
    send()
    assert [len(mail_to(mail, name)) for name in ("ann", "bob")] == [1, 2]
    assert reasons.ANSWERED in [email.error for email in emails()]


def test_reminders_are_queued_in_steps_by_one_mailing_until_it_is_stopped(mail, monkeypatch):
    rule = sent_recall()
    totals(rule)
    monkeypatch.setattr(reminders, "BUYERS_PER_STEP", 1)
    mailing = actions.remind(rule, "ann@shop.example")
    assert reminders.queue_step(rule.id)
    assert actions.remind(rule, "bob@shop.example") == mailing
    assert reminders.queue_step(rule.id)
    assert stop(mailing) == 2
    assert (reminders.queue_step(rule.id), reminders.being_queued()) == (False, [])
    assert remind() == "3 buyers to remind\n"


def test_staff_workers_and_buyers_who_all_act_at_once_double_nothing(app, mail, monkeypatch):
    rule, start = sent_recall(), Barrier(4)
    totals(rule)
    db.session.commit()
    monkeypatch.setattr(reminders, "BUYERS_PER_STEP", 1)

    def act(choice):
        with app.app_context():
            start.wait()
            actions.remind(rule := rule_named("recall"), "ann@shop.example")
            background.step(rule.id, seconds=60)
            actions.answer(buyer(rule, "3"), choice)
            send()
            background.step(rule.id, seconds=60)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(act, ["repair", "refund"] * 2))
    send()
    assert [len(mail_to(mail, name)) for name in ("ann", "cy")] == [2, 2]
    assert len(db.session.scalars(select(Mailing).where(Mailing.is_reminder)).all()) == 1
    assert [amount for name, amount in totals(rule).items() if name.startswith(("answered", "chose"))] == [(1, 1)] * 2


def test_nothing_is_queued_unless_the_question_is_answered_with_yes(mail):
    sent_recall()
    pm("mailing", "remind", "recall", input="n\n", status=1)
    assert len(emails()) == 4


def test_a_rule_without_choices_has_nobody_to_remind(app):
    make_rule("recall")
    assert "Give it choices first" in pm("mailing", "remind", "recall", "--yes", status=1).output
