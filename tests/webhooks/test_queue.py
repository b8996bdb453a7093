import json

import pytest
from sqlalchemy import func, select, true, update

from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.actions import set_opt_out
from pm.outbox.by_hand.changes import resend_to
from pm.outbox.cancel import cancel
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import attempt_token
from pm.outbox.protocol.claiming import claim
from pm.outbox.protocol.claims import mark
from pm.outbox.protocol.expiry import expire_leases
from pm.outbox.protocol.outcomes import record
from pm.privacy import actions as privacy
from pm.recalls.actions import answer
from pm.sending.preparing import prepare
from pm.stores.lookup import find_store
from pm.webhooks.models import WebhookMessage, WebhookTry
from pm.webhooks.reasons import ACCEPTED
from tests.support.api import Program
from tests.support.builders import ago, change_emails, emails, make_rule, placed, report, saved, send
from tests.support.commands import pm
from tests.support.delivery import about, apply
from tests.support.mailings import queued
from tests.support.recalls import buyer, past_buyers, sent_recall
from tests.support.webhooks import make_webhook, messages


def bodies():
    return [json.loads(each.body) for each in messages()]


@pytest.fixture
def waiting(mail):
    make_webhook()
    make_rule()
    report(placed())


def test_a_sent_email_is_reported_as_the_log_prints_it(waiting):
    assert bodies() == []
    send()
    (body,) = bodies()
    assert list(body) == ["type", "timestamp", "data"]
    assert (body["type"], [body["data"]]) == ("email.sent", json.loads(pm("log", "--format", "json").stdout))


def test_a_change_that_is_rolled_back_is_not_reported(waiting):
    cancel(true(), reasons.ERASED)
    assert db.session.scalar(select(func.count(WebhookMessage.id))) == 1
    db.session.rollback()
    assert bodies() == []


def test_an_email_that_cannot_go_is_reported_with_its_reason(mail):
    make_webhook()
    make_rule()
    report(placed(email="ann@@example.com"))
    send()
    (body,) = bodies()
    assert (body["type"], bool(body["data"]["error"])) == ("email.failed", True)


def test_each_delivery_is_reported_once_even_if_a_fuller_reply_follows(waiting, mail):
    send()
    for kind, reply in [("delayed", ""), ("delivered", "ok"), ("delivered", "250 ok, stored"), ("complained", "")]:
        apply(about(mail.received[0], kind, reply))
    assert [each.type for each in messages()] == [
        "email.sent",
        "email.delivered",
        "buyer.opted_out",
        "email.complained",
    ]


def test_a_lost_workers_email_is_reported_as_sent_once_although_a_report_and_its_outcome_say_so(waiting):
    (prepared,) = prepare(claim(1, idle=True))
    mark([prepared.hand_off()], ago(seconds=1))
    change_emails(lease_until=ago(seconds=1))
    token = attempt_token(prepared.claim.id, prepared.claim.token)
    for _ in range(2):
        expire_leases()
        apply(Report(ReportKind.DELIVERED, "ann@example.com", token=token))
        record([prepared.sent("250 Ok", None)])
    assert [each.type for each in messages()] == ["email.failed", "email.sent", "email.delivered"]


def test_a_mailings_emails_are_reported_once_each(app, mail):
    make_webhook(), past_buyers()
    mailing = queued(make_rule("recall", active=False))
    api = Program(app)
    for _ in range(2):
        api("POST", f"mailings/{mailing.id}/stop")
    api("POST", f"emails/{api.items('emails', q='bob')[0]['id']}/resend", key="k")
    send()
    for _ in range(2):
        apply(about(mail.only, "hard_bounce"))
    assert [each.type for each in messages()] == [
        "email.failed",
        *["email.cancelled"] * 3,
        "email.sent",
        "email.bounced",
    ]


def test_only_active_webhooks_that_ask_for_an_event_get_it(waiting):
    make_webhook(code="off", active=False)
    make_webhook(code="other", events=["email.failed"])
    asking = make_webhook(code="erp", events=[" Email.Sent", "email.sent"])
    send()
    assert [each.webhook_id == asking.id for each in messages()] in ([False, True], [True, False])


def test_a_forced_test_mode_queues_nothing(waiting, configure, mail):
    configure(test_mode_recipient="tester@example.com")
    send()
    assert (len(mail.received), messages()) == (1, [])


def test_an_opt_out_is_reported_once_and_never_for_an_erased_buyer(app):
    make_webhook()
    privacy.erase("bo@example.com")
    for address in ("Ann@example.com", "ann@example.com", "bo@example.com"):
        set_opt_out(address, find_store("default").id, opted_out=True)
    assert [(each["type"], each["data"]) for each in bodies()] == [
        ("buyer.opted_out", {"recipient": "ann@example.com", "store": "default", "reason": "The buyer unsubscribed"})
    ]


def test_an_answer_to_a_recall_is_reported_when_it_changes(mail):
    make_webhook(events=["buyer.responded"])
    rule = sent_recall()
    for choice in ("repair", "repair", "refund"):
        answer(buyer(rule, "3"), choice)
    same = {"rule": "recall", "order": "3", "recipient": "bob@example.com", "store": "default", "by_staff": False}
    assert [each["data"] for each in bodies()] == [same | {"choice": "repair"}, same | {"choice": "refund"}]


def test_an_answer_names_the_corrected_address_and_is_erased_with_it(mail):
    rule = sent_recall()
    resend_to(next(each for each in emails() if each.recipient == "bob@example.com"), "bob@example.org")
    make_webhook(events=["buyer.responded"])
    answer(buyer(rule, "3"), "repair")
    assert [each["data"]["recipient"] for each in bodies()] == ["bob@example.org"]
    privacy.erase("bob@example.org")
    assert bodies() == []


def test_a_buyers_messages_are_exported_and_erased_with_them(waiting):
    report(placed("2", email="bo@example.com"))
    send()
    report(placed("3"))  # erasure cancels its email, which must leave no message either
    set_opt_out("ann@example.com", find_store("default").id, opted_out=True)
    exported = privacy.export("ann@example.com")["webhook_messages"]
    assert [(each["webhook"], each["type"]) for each in exported] == [("crm", "email.sent"), ("crm", "buyer.opted_out")]
    privacy.erase("ann@example.com")
    assert [each["data"]["recipient"] for each in bodies()] == ["bo@example.com"]


@pytest.mark.parametrize(("days", "left"), [(29, 1), (31, 0)])
def test_messages_are_pruned_thirty_days_after_their_last_try(waiting, days, left):
    send()
    db.session.execute(update(WebhookMessage).values(due_at=ago(days=days)))
    saved(WebhookTry(message_id=messages()[0].id, at=ago(days=days), milliseconds=1, result=ACCEPTED))
    pm("prune")
    assert len(messages()) == db.session.scalar(select(func.count(WebhookTry.id))) == left
