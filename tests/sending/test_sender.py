from datetime import timedelta

import pytest
import time_machine

from pm import clock
from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend
from pm.outbox.models import Email
from pm.outbox.protocol.claiming import anything_to_do
from pm.outbox.relay_trouble.models import Outage
from pm.sending import sender
from pm.sending.sender import send_due
from pm.setup.actions import delete_content, delete_rule, delete_store
from pm.stores.lookup import find_store
from tests.support.builders import (
    PDF,
    ago,
    change_emails,
    emails,
    event,
    line,
    make_due,
    make_rule,
    make_source,
    make_store,
    make_template,
    order,
    placed,
    report,
    secret_of,
    send,
    set_settings,
    the_email,
)
from tests.support.mail import MailServer
from tests.support.servers import free_port


def state():
    return the_email().status, the_email().attempts


def test_an_order_goes_in_and_its_products_email_comes_out(mail):
    make_rule(pdfs={"sheet.pdf": PDF})
    report(placed())
    send()
    send()
    assert (*state(), the_email().error) == ("sent", 1, None)
    assert [attempt.reply for attempt in the_email().history] == ["250 2.0.0 queued as 1"]
    assert (mail.only.recipients, mail.only.attachments) == (["ann@example.com"], {"sheet.pdf": PDF})
    assert mail.only.text == "Hello Ann\n\nDefault store\n"


def test_due_emails_go_earliest_first_and_the_rest_wait(mail):
    set_settings(smtp_connections=1)
    make_rule()
    report(*(placed(id) for id in "123"))
    for email, minutes in zip(emails(), (1, 2, -1), strict=True):
        email.scheduled_at = ago(minutes=minutes)
    db.session.commit()
    send()
    assert [message.subject for message in mail.received] == ["Order 2", "Order 1"]


def test_a_bad_email_never_stops_the_rest_and_nothing_of_one_reaches_another(mail):
    body = (
        "{% if order.number == '2' %}{% assign kept = customer.email %}{{ 1 | divided_by: 0 }}{% endif %}[{{ kept }}]"
    )
    make_rule(template=make_template(body))
    report(*(placed(id) for id in "123"))
    send()
    assert [email.status for email in emails()] == ["sent", "pending", "sent"]
    assert emails()[1].error.startswith(reasons.TEMPLATE_BROKEN)
    assert all("[]" in message.text for message in mail.received)


def test_the_order_and_the_rule_are_read_anew_when_the_email_is_sent(mail):
    rule = make_rule(pdfs={"old.pdf": PDF})
    report(placed("1", "SOLV-5", "SOLV-9"))
    report(event("order.updated", order("1", number="A-1", lines=[line(), line("SOLV-9", "2", qty_cancelled=1)])))
    rule.template_id = make_template("{{ items | map: 'sku' | join }}").id
    rule.attachments, rule.copy_to = [], ["files@example.com"]
    db.session.commit()
    send()
    assert (mail.only.subject, mail.only.attachments) == ("Order A-1", {})
    assert mail.only.text.startswith("SOLV-5\n")
    assert mail.only.recipients == ["ann@example.com", "files@example.com"]


def test_failures_are_retried_after_five_minutes_then_ten_and_then_failed(mail):
    mail.on["DATA"] = "451 4.3.0 try later"
    make_rule()
    report(placed())
    for attempts, minutes in ((1, 5), (2, 10)):
        send()
        assert state() == ("pending", attempts)
        assert round((the_email().scheduled_at - clock.now()) / timedelta(minutes=1)) == minutes
        make_due()
    send()
    assert (*state(), the_email().error) == ("failed", 3, f"{reasons.REFUSED}: 451 4.3.0 try later")


def test_a_retry_waits_a_day_at_most(mail):
    mail.on["MAIL"] = "451 later"
    set_settings(max_attempts=20)
    make_rule()
    report(placed())
    change_emails(attempts=15)
    send()
    assert round((the_email().scheduled_at - clock.now()) / timedelta(hours=1)) == 24


def test_an_email_whose_template_is_gone_fails_at_once(mail):
    make_rule(template=(template := make_template()))
    report(placed())
    delete_content(template)
    send()
    assert (*state(), the_email().error) == ("failed", 1, reasons.TEMPLATE_DELETED)


def test_without_hold_during_outage_an_unreachable_mail_server_costs_an_attempt(mail, configure):
    set_settings(hold_during_outage="off")
    configure(smtp_url=f"smtp://127.0.0.1:{free_port()}")
    make_rule()
    report(placed())
    send()
    assert state() == ("pending", 1)
    assert the_email().error.startswith(reasons.UNREACHABLE)


@pytest.mark.one_database
def test_an_order_posted_while_the_relay_is_down_for_a_night_is_mailed_once_in_the_morning(mail, client, configure):
    relay = MailServer()
    configure(smtp_url=relay.url)
    make_source()
    make_rule()

    def work(steps, minutes):
        for _ in range(steps):
            if anything_to_do():
                send_due()
            night.shift(timedelta(minutes=minutes))

    with time_machine.travel(clock.now()) as night:
        client.post("/api/v1/events", json=placed(), headers={"Authorization": f"Bearer {secret_of()}"})
        work(steps=30, minutes=20)
        assert (*state(), the_email().error.startswith(reasons.UNREACHABLE)) == ("pending", 0, True)
        with relay:
            work(steps=5, minutes=1)
    assert (state(), relay.recipients, db.session.get(Outage, 1)) == (("sent", 1), ["ann@example.com"], None)


@pytest.mark.parametrize("hold", [{"sender_email": ""}, {"enabled": "off"}, {"test_mode": "on"}, None], ids=str)
def test_held_emails_stay_pending_at_no_attempts_cost(mail, configure, hold):
    make_rule()
    report(placed())
    set_settings(**hold) if hold else configure(smtp_url=None)
    send()
    assert (state(), mail.received) == (("pending", 0), [])


def test_deleting_a_rule_or_a_store_cancels_its_waiting_emails_and_the_name_stays(mail):
    store = make_store("de")
    rule, scoped = make_rule(name="Solvent sheet"), make_rule("german", "SAW", store_ids=[store.id])
    report(placed("1"), placed("2", "SAW", store="de"))
    assert (delete_rule(rule), delete_store(store)) == (1, 1)
    assert [(email.rule_name, email.error) for email in emails()] == [
        ("Solvent sheet", reasons.RULE_DELETED),
        ("german", reasons.STORE_DELETED),
    ]
    assert not scoped.active


def test_switching_a_rule_off_stops_new_emails_only(mail):
    rule = make_rule()
    report(placed("1"))
    rule.active = False
    db.session.commit()
    report(placed("2"))
    send()
    assert mail.only.subject == "Order 1"


def test_two_stores_orders_of_one_number_each_have_their_own_sender_language_and_currency(mail):
    set_settings(make_store("de", locale="de_DE", currency="EUR"), sender_email="laden@example.com")
    variants = [{"locale": "de", "subject": "Summe {{ order.total | money }}", "body": "Hallo"}]
    make_rule(template=make_template(subject="Total {{ order.total | money }}", variants=variants))
    report(placed("1", number="1001", total="1234.5"), placed("2", number="1001", total="1234.5", store="de"))
    send()
    resend(Email.store_id == find_store("de").id)
    send()
    german = ("laden@example.com", "Summe 1.234,50\xa0€")
    assert sorted((each.sender, each.subject) for each in mail.received) == [
        *[german] * 2,
        ("shop@example.com", "Total $1,234.50"),
    ]


@pytest.mark.parametrize("scope", ["everywhere", "store", "environment"])
def test_test_mode_diverts_the_email_and_its_copies(mail, configure, scope):
    make_rule(copy_to=["files@example.com"], copy_method="copy" if scope == "store" else "bcc")
    report(placed())
    if scope == "environment":
        configure(test_mode_recipient="tester@example.com")
    else:
        set_settings(find_store("default"), test_mode="on" if scope == "store" else "off")
        set_settings(test_mode="off" if scope == "store" else "on", test_mode_recipient="tester@example.com")
    send()
    assert mail.recipients == ["tester@example.com"]
    assert b"ann@example.com" not in mail.only.raw
    assert (the_email().recipient, the_email().note) == ("ann@example.com", f"{reasons.DIVERTED}: tester@example.com")


BERLIN_HOURS = {"days": ["mon", "tue", "wed", "thu", "fri"], "from": "09:00", "to": "17:00"}


@pytest.mark.one_database
def test_a_rule_keeps_to_its_hours_across_a_change_of_the_clocks_retries_included(mail):
    make_store("de", timezone="Europe/Berlin")
    make_rule(delay_minutes=24 * 60, hours=BERLIN_HOURS)
    with time_machine.travel("2026-10-24T13:00Z"):
        report(placed(store="de"))
    assert the_email().scheduled_at.isoformat() == "2026-10-26T08:00:00+00:00"
    with time_machine.travel("2026-10-26T20:00Z"):  # the sender was down all day
        send()
    assert (*state(), the_email().scheduled_at.isoformat()) == ("pending", 0, "2026-10-27T08:00:00+00:00")
    mail.on["MAIL"] = "451 later"
    with time_machine.travel("2026-10-27T15:58Z"):
        send()
    assert (*state(), the_email().scheduled_at.isoformat()) == ("pending", 1, "2026-10-28T08:00:00+00:00")


@pytest.mark.one_database
def test_html_nested_without_end_fails_its_own_email_and_not_the_worker(mail):
    make_rule("deep", template=make_template("{% for i in (1..10000) %}<b><i><u>{% endfor %}"))
    make_rule("long", template=make_template("{% for i in (1..1000) %}<b>{{ i }}</b>{% endfor %}"))
    report(placed())
    send()
    assert [email.status for email in emails()] == ["pending", "sent"]
    assert "nested deeper than the limit" in emails()[0].error


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("{{ order.lines[0].sku }}", "Hello"),
        ("Hi", "{% assign bought = order %}{{ bought.lines[0].sku }}"),
        ("Hi", "{% case 1 %}{% when 1 %}{{ order.lines[0].sku }}{% endcase %}"),  # only the sandbox runs it
        ("Hi", '<p style="color: {{ order.number }}">{{ items[0].sku }}</p>'),  # likewise, and with no lines
    ],
)
def test_the_lines_are_loaded_for_every_template_that_shows_them(mail, monkeypatch, subject, body):
    monkeypatch.setattr(sender, "RENDER_SECONDS", -1)  # a connection's thread cannot make up for what is missing
    make_rule(template=make_template(body, subject))
    report(placed(lines=[line("SOLV-7")]))
    send()
    assert "SOLV-7" in mail.received[0].subject + mail.received[0].text


def test_an_email_that_there_was_no_time_to_render_ahead_is_rendered_by_its_connection(mail, monkeypatch):
    monkeypatch.setattr(sender, "RENDER_SECONDS", -1)
    make_rule(template=make_template("<p>For {{ order.lines[0].sku }}</p>"))
    report(placed(lines=[line("SOLV-7")]))
    send()
    assert "For SOLV-7" in mail.received[0].text
