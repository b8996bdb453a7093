from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import text, true

from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.by_hand.changes import cancel_by_admin, resend, resend_to
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import attempt_token
from pm.outbox.erasure import erase_orders
from pm.outbox.models import Email, Result, Status
from pm.outbox.protocol import outcomes
from pm.outbox.protocol.claiming import claim
from pm.outbox.protocol.claims import as_claims, mark
from pm.outbox.protocol.outcomes import Outcome
from pm.sending.preparing import prepare
from pm.stores.lookup import source_named
from tests.support.builders import (
    ago,
    change_emails,
    emails,
    event,
    line,
    make_due,
    make_follow_up,
    make_rule,
    make_source,
    make_store,
    order,
    placed,
    report,
    send,
    set_settings,
)
from tests.support.commands import pm
from tests.support.delivery import about, apply
from tests.support.mail import HANG_UP
from tests.support.mailings import load, queued
from tests.support.servers import wait_until

pytestmark = pytest.mark.usefixtures("app", "mail")
WEEK = timedelta(days=7)


def of_rule(code="tips"):
    return [email for email in emails() if email.rule_name == code]


def send_waiting():
    make_due()
    send()


def waiting_tips(**values):
    make_rule()
    make_follow_up(**values)
    report(placed("1", "SOLV-5", "BRUSH-1"))
    send()
    (tips,) = of_rule()
    return tips


def test_each_email_of_a_chain_goes_once_its_delay_after_the_one_before(mail):
    make_follow_up("refill", after="tips")
    tips = waiting_tips()
    (first,) = of_rule("solvents")
    assert (tips.status, tips.scheduled_at, tips.items) == ("pending", first.sent_at + WEEK, first.items)
    assert of_rule("refill") == []
    for _ in range(3):
        send_waiting()
    assert [(email.rule_name, email.status) for email in emails()] == [
        (code, "sent") for code in ("solvents", "tips", "refill")
    ]
    assert len(mail.received) == 3


def test_two_workers_send_each_email_of_a_chain_once(app, mail):
    def work(_number):
        with app.app_context():
            send()

    make_rule()
    make_follow_up(delay_minutes=0)
    report(*(placed(str(number), email=f"{number}@example.com") for number in range(12)))
    db.session.commit()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(4)))
    send()
    assert Counter(mail.recipients) == {f"{number}@example.com": 2 for number in range(12)}


def test_a_resend_queues_no_follow_up_not_even_of_a_newer_rule():
    waiting_tips()
    make_follow_up("newer")
    resend(Email.rule_name == "solvents")
    db.session.commit()
    send()
    assert [email.rule_name for email in emails()] == ["solvents", "tips"]


def test_a_diverted_email_has_no_follow_up_until_the_buyer_gets_it_at_the_corrected_address():
    make_rule()
    make_follow_up()
    set_settings(test_mode="true", test_mode_recipient="me@shop.example")
    report(placed("1"))
    send()
    (first,) = emails()
    assert first.diverted_to
    set_settings(test_mode="false")
    resend_to(first, "right@example.com")
    db.session.commit()
    send()
    report(event("order.updated", order("1", total="5")))
    assert [email.recipient for email in of_rule()] == ["right@example.com"]


def test_an_address_that_is_corrected_after_a_bounce_counts_for_the_waiting_follow_up(mail):
    due = waiting_tips().scheduled_at
    apply(about(mail.only, "hard_bounce"))
    resend_to(emails()[0], "right@example.com")
    report(event("order.updated", order("1", "SOLV-5", "BRUSH-1", total="5")))
    send()
    assert of_rule()[0].scheduled_at == due
    send_waiting()
    assert mail.recipients == ["ann@example.com", "right@example.com", "right@example.com"]


def test_a_mailing_has_no_follow_up_and_keeps_none_from_another_order(mail):
    rule, tips = make_rule(), make_follow_up()
    make_source()
    load("1", email="bob@example.com")
    queued(rule)
    send()
    report(placed("2"), placed("3"))
    send()
    assert (len(mail.received), sorted(email.order.number for email in of_rule())) == (3, ["2", "3"])
    with pytest.raises(UserError, match="names no products"):
        queued(tips)


def test_a_doubt_queues_no_follow_up():
    make_rule()
    make_follow_up()
    report(placed("1"))
    outcomes.record([Outcome(as_claims(emails())[0], Status.FAILED, Result.DOUBTFUL, reasons.NO_ANSWER)])
    assert of_rule() == []


@pytest.mark.parametrize("resend_first", [False, True])
def test_a_report_that_settles_a_doubt_queues_it_once_and_a_resend_adds_none(mail, resend_first):
    make_rule()
    make_follow_up()
    report(placed("1"))
    mail.on["DATA"] = HANG_UP
    send()
    del mail.on["DATA"]
    apply(about(mail.only, "delayed"))
    assert of_rule() == []
    if resend_first:
        resend(Email.rule_name == "solvents")
    for _ in range(2):
        apply(about(mail.only, "delivered"))
    assert [each.scheduled_at for each in of_rule()] == [emails()[0].history[0].at + WEEK]
    make_follow_up("newer")
    resend(Email.rule_name == "solvents")
    db.session.commit()
    send()
    assert [(each.rule_name, each.status) for each in emails()] == [("solvents", "sent"), ("tips", "pending")]


@pytest.mark.parametrize(("delay_minutes", "status"), [(60, "failed"), (180, "pending")])
def test_a_report_after_a_restore_sends_no_follow_up_that_the_original_may_have_sent(mail, delay_minutes, status):
    make_rule()
    make_follow_up(delay_minutes=delay_minutes)
    report(placed("1"))
    (prepared,) = prepare(claim(1, idle=True))
    mark([prepared.hand_off()], backed_up_at := ago(hours=2))
    change_emails(lease_until=backed_up_at)
    pm("resume", "--restored")
    send()
    apply(Report(ReportKind.DELIVERED, "ann@example.com", token=attempt_token(prepared.claim.id, prepared.claim.token)))
    send()
    (tips,) = of_rule()
    assert (tips.status, tips.scheduled_at) == (status, backed_up_at + timedelta(minutes=delay_minutes))
    assert mail.received == []


@pytest.mark.one_database("postgresql")
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda: report(event("order.updated", order("1", email="new@example.com"))), ("pending", "new@example.com")),
        (lambda: report(event("order.cancelled", "1")), ("cancelled", "ann@example.com")),
        (lambda: erase_orders(source_named("shop").id, ["1"]), ("cancelled", "")),
    ],
    ids=["edit", "cancellation", "erasure"],
)
def test_a_change_that_waits_for_the_earlier_emails_outcome_reaches_the_follow_up(app, change, expected):
    make_rule()
    make_follow_up()
    report(placed("1"))
    (prepared,) = prepare(claim(1, idle=True))
    mark([prepared.hand_off()], ago(seconds=1))
    db.session.commit()

    def run():
        with app.app_context():
            change()
            db.session.commit()

    outcomes.record([prepared.sent("250 Ok", None)])
    with ThreadPoolExecutor() as threads:
        changed = threads.submit(run)
        wait_until(lambda: changed.done() or db.session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted")))
        db.session.commit()
    changed.result()
    assert [(each.status, each.recipient) for each in of_rule()] == [expected]


def test_its_own_conditions_narrow_the_items_of_the_earlier_email():
    make_rule(skus="SOLV-*, PART", match_children=True)
    make_follow_up()
    make_follow_up("large", skus="SOLV-10, BRUSH-1")
    make_follow_up("abroad", when=[{"field": "order.country", "in": ["FR"]}])
    make_follow_up("off", active=False)
    lines = [line("SOLV-5"), line("SOLV-10", "2"), line("BRUSH-1", "3"), line("PART", "4", parent_id="3")]
    report(placed("1", lines=lines))
    send()
    assert {email.rule_name: [item["sku"] for item in email.items] for email in emails()[1:]} == {
        "tips": ["SOLV-5", "SOLV-10", "PART"],
        "large": ["SOLV-10"],
    }


def test_it_keeps_a_renumbered_line_takes_no_new_one_and_ends_with_its_last():
    waiting_tips()
    report(event("order.updated", order("1", "SOLV-10", "BRUSH-1", "SOLV-5")))
    assert [(item["line_id"], item["sku"]) for item in of_rule()[0].items] == [("3", "SOLV-5")]
    report(event("order.updated", order("1", "BRUSH-1")))
    assert of_rule()[0].error == reasons.LINES_GONE


@pytest.mark.parametrize(
    "events",
    [
        [placed("2", replaces="1"), placed("3", replaces="2"), placed("2", replaces="1")],
        [placed("3", replaces="2"), placed("2", replaces="1")],
        [event("order.cancelled", "1"), placed("3", replaces="1")],
    ],
)
def test_it_moves_with_a_replaced_order_and_keeps_its_time(mail, events):
    due = waiting_tips(unless_reordered=True).scheduled_at
    for each in events:
        report(each)
    assert [(each.order.number, each.scheduled_at) for each in of_rule() if each.status == "pending"] == [("3", due)]
    send_waiting()
    report(placed("4", replaces="3"))
    send_waiting()
    assert [message.subject for message in mail.received] == ["Order 1", "Order 3"]


def test_one_that_an_admin_cancelled_does_not_move():
    waiting_tips()
    cancel_by_admin(true(), "ann")
    report(placed("2", replaces="1"))
    assert [email.status for email in of_rule()] == ["cancelled"]


def test_only_a_new_matching_order_of_the_same_buyer_and_store_cancels_it():
    make_store("de")
    waiting_tips(unless_reordered=True)
    report(
        placed("1", "SOLV-5", "BRUSH-1"),
        placed("2", "BRUSH-1"),
        placed("3", email="bob@example.com"),
        placed("4", store="de"),
        placed("5", placed_at="2020-01-01T00:00:00Z"),
        placed("6"),
        event("order.cancelled", "6"),
    )
    assert of_rule()[0].status == "pending"
    report(placed("7", "SOLV-10", email="Ann@Example.com"))
    assert of_rule()[0].error == reasons.REORDERED


def test_a_delayed_rule_that_follows_nothing_is_cancelled_by_a_reorder_too():
    make_rule(delay_minutes=60, unless_reordered=True)
    report(placed("1"), placed("2"))
    assert [(email.order.number, email.status) for email in emails()] == [("1", "cancelled"), ("2", "pending")]
