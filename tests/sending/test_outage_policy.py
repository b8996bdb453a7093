"""Trouble with the mail server is never the buyer's loss. All of this is with the default settings."""

import logging
from datetime import timedelta

import pytest
import time_machine
from aiosmtpd.smtp import AuthResult
from sqlalchemy import select

from pm import clock
from pm.extensions.database import db
from pm.jobs import tasks
from pm.outbox import reasons
from pm.outbox.protocol.claiming import anything_to_do, claim
from pm.outbox.protocol.holds import Holds
from pm.outbox.relay_trouble import outages
from pm.outbox.suppression import Suppression, suppress
from pm.privacy.actions import erase
from pm.sending.sender import send_due
from pm.stores.mail_server import SHARED, mail_server
from tests.support.builders import emails, make_rule, placed, report, send, set_settings, the_email
from tests.support.commands import pm
from tests.support.mail import HANG_UP, MailServer
from tests.support.servers import free_port

THROTTLED, UNKNOWN = "454 Throttling failure: Maximum sending rate exceeded.", "550 5.1.1 User unknown"


@pytest.fixture
def work(mail, monkeypatch):
    """Does for so long what the scheduler and a worker do. PostgreSQL's clock cannot be set, so ours stands in."""
    for module in ("relay_trouble.outages", "relay_trouble.refusals", "protocol.claiming", "protocol.holds"):
        monkeypatch.setattr(f"pm.outbox.{module}.database_time", clock.now)
    make_rule()
    with time_machine.travel(clock.now()) as time:

        def run(every=11, **duration):
            end = clock.now() + timedelta(**duration)
            while clock.now() < end:
                if anything_to_do():
                    tasks.send()
                db.session.commit()
                time.shift(every)

        yield run


def queue(count, start=0, domains=3):
    addresses = [f"buyer{number}@shop{number % domains}.example" for number in range(start, start + count)]
    report(*(placed(address, email=address) for address in addresses))
    return addresses


def outage():
    return outages.by_server().get(SHARED)


def states():
    return {(email.status, email.attempts) for email in emails()}


def suppressed():
    return set(db.session.scalars(select(Suppression.address)))


@pytest.mark.parametrize(
    ("step", "reply"),
    [("MAIL", "421 4.7.0 Try later"), ("RCPT", "451 4.7.500 Server busy"), ("DATA", "550 5.4.5 Daily limit")],
)
def test_throttling_costs_no_attempt_and_mail_goes_on_by_itself(work, mail, step, reply):
    mail.on[step] = reply
    buyers = queue(6)
    work(hours=1, every=400)
    assert (states(), emails()[0].error) == ({("pending", 0)}, f"{reasons.THROTTLED}: {reply}")
    mail.on.clear()
    work(minutes=2)
    assert (states(), sorted(mail.recipients), outage()) == ({("sent", 1)}, buyers, None)


def test_a_relay_that_takes_a_few_a_minute_gets_them_all_at_no_attempts_cost(work, mail):
    taken = []

    def limit(_):
        if sum(at > clock.now() - timedelta(minutes=1) for at in taken) >= 3:
            return THROTTLED
        return taken.append(clock.now())

    mail.on["MAIL"] = limit
    buyers = queue(12)
    work(minutes=15)
    assert (states(), sorted(mail.recipients)) == ({("sent", 1)}, sorted(buyers))


@pytest.mark.parametrize("reply", ["450 4.2.0 Greylisted", "552 5.2.2 Mailbox over quota"])
def test_a_refusal_of_one_recipient_costs_an_attempt_and_pauses_nothing(work, mail, reply):
    mail.on["RCPT"] = reply
    queue(2)
    send()
    assert (states(), outage()) == ({("pending", 1)}, None)


def test_switched_off_throttling_costs_an_attempt_and_every_refused_mailbox_is_believed(work, mail):
    set_settings(hold_during_outage="off")
    mail.on["RCPT"] = lambda address: THROTTLED if address.startswith("buyer0@") else UNKNOWN
    queue(23)
    send()
    assert (states(), len(suppressed())) == ({("pending", 1), ("failed", 1)}, 22)


def test_after_the_pause_one_worker_probes_with_one_email(work, mail):
    mail.on["MAIL"] = THROTTLED
    queue(5)
    send_due()
    assert (anything_to_do(), claim(5, idle=True)) == (False, [])
    with time_machine.travel(clock.now() + timedelta(seconds=11)):
        assert [len(claim(5, idle=True)) for _worker in range(2)] == [1, 0]


def test_a_clock_that_is_put_back_does_not_lengthen_the_pause(work, mail):
    mail.on["MAIL"] = THROTTLED
    queue(1)
    send()
    assert outages.may_probe(outage(), mail_server(), clock.now() - timedelta(hours=1))


def test_a_wrong_password_is_tried_rarely_and_the_right_one_at_once(work, configure):
    logins = []

    def check(server, session, envelope, mechanism, login):
        logins.append(login.password)
        return AuthResult(success=login.password == b"right", handled=False)

    with MailServer(authenticator=check, auth_require_tls=False, auth_exclude_mechanism=["LOGIN"]) as relay:
        configure(smtp_url=relay.url.replace("//", "//shop:wrong@"))
        queue(8)
        work(hours=1, every=20)
        assert states() == {("pending", 0)}
        assert 5 < len(logins) <= 4 + 8, "One for each connection, and then only probes"
        configure(smtp_url=relay.url.replace("//", "//shop:right@"))
        send_due()
    assert states() == {("sent", 1)}


@pytest.mark.parametrize("reply", ["421 Not this one", "530 Not this one"])
def test_one_email_that_is_always_turned_away_holds_up_no_other_and_fails_in_the_end(work, mail, reply):
    set_settings(smtp_connections=1, max_attempts=1)
    mail.on["RCPT"] = lambda address: reply if address.startswith("buyer0@") else None
    others = queue(4)[1:]
    work(seconds=100)
    assert (mail.recipients, emails()[0].attempts) == (others, 0)
    for number in range(12):
        others += queue(1, start=10 + number)
        work(hours=10, every=5 * 3600)
    assert (mail.recipients, emails()[0].status) == (others, "failed")


@pytest.mark.parametrize("turned_away", [0, 5])
def test_a_drain_goes_on_past_one_email_that_is_turned_away(work, mail, turned_away):
    others = queue(12)
    unlucky = others.pop(turned_away)
    mail.on["RCPT"] = {unlucky: "421 Not this one"}.get
    pm("send", "--drain")
    assert sorted(mail.recipients) == sorted(others)


def test_a_drain_stops_at_throttling_and_the_next_sends_everything_at_once(work, mail):
    buyers, asked = queue(12), []
    mail.on["MAIL"] = lambda sender: asked.append(sender) or THROTTLED
    assert reasons.THROTTLED in pm("send", "--drain").stderr
    assert len(asked) < 6
    mail.on.clear()
    pm("send", "--drain")
    assert sorted(mail.recipients) == sorted(buyers)


def test_a_throttling_reply_that_quotes_the_buyer_reaches_neither_the_log_nor_the_outage(work, mail, caplog):
    caplog.set_level(logging.INFO, "pm")
    mail.on["RCPT"] = lambda address: f"451 4.7.500 <{address}> Server busy"
    queue(1)
    work(seconds=1)
    assert outage().error == f"{reasons.THROTTLED}: 451"
    assert [each for each in caplog.messages if reasons.THROTTLED in each and "buyer0" not in each]


def test_a_buyer_erased_while_their_message_is_throttled_is_not_quoted(work, mail, app):
    def erase_and_throttle(address):
        with app.app_context():
            erase(address)
            db.session.commit()
        return f"{THROTTLED} <{address}>"

    mail.on["DATA"] = erase_and_throttle
    queue(1)
    send()
    assert (the_email().status, the_email().error) == ("cancelled", reasons.ERASED)


def test_a_relay_that_refuses_every_mailbox_fails_and_suppresses_nobody(work, mail):
    asked = []
    mail.on["RCPT"] = lambda address: asked.append(address) or UNKNOWN
    buyers = queue(60)
    work(minutes=3)
    assert (states(), suppressed(), outage().error) == ({("pending", 0)}, set(), reasons.ALL_REFUSED)
    assert 20 < len(asked) == len(set(asked)) < 50, "It slows to probes with other recipients"
    mail.on.clear()
    work(minutes=2)
    assert (states(), sorted(mail.recipients)) == ({("sent", 1)}, sorted(buyers))


@pytest.mark.parametrize(("step", "reply"), [("DATA", "451 4.3.0 Write error"), ("MAIL", "553 5.7.1 Not your address")])
def test_a_relay_that_refuses_every_message_fails_none(work, mail, step, reply):
    mail.on[step] = reply
    buyers = queue(3)
    work(minutes=30, every=320)
    assert states() == {("failed", 3)}, "So few may be at fault themselves"
    buyers += queue(22, start=3)
    work(hours=1, every=400)
    assert ({email.status for email in emails()}, outage().error) == ({"pending"}, reasons.ALL_REFUSED)
    mail.on.clear()
    work(minutes=2)
    assert sorted(mail.recipients) == sorted(buyers)


def test_a_rule_whose_every_message_is_refused_holds_up_no_other_and_fails_in_the_end(work, mail):
    make_rule("welcome", "WELCOME")
    refused = queue(45)
    mail.on["RCPT"] = lambda address: "554 5.7.1 Not allowed" if address in refused else None
    work(seconds=1)
    for number in range(6):
        report(placed(f"other{number}", "WELCOME", email=f"other{number}@example.com"))
        work(seconds=70, every=65)
        assert len(mail.received) == number + 1
        work(minutes=20, every=601)
    assert {email.status for email in emails()} == {"failed", "sent"}


@pytest.mark.parametrize("step", ["MAIL", "RCPT"])
def test_a_relay_that_keeps_hanging_up_costs_one_attempt_and_then_holds_mail(work, mail, step):
    mail.on[step] = HANG_UP
    buyers = queue(1)
    send()
    assert (states(), outage()) == ({("pending", 1)}, None)
    work(hours=1, every=400)
    assert (states(), Holds().outages[SHARED].error) == ({("pending", 1)}, reasons.CONNECTION_LOST)
    mail.on.clear()
    work(minutes=2)
    assert mail.recipients == buyers


@pytest.mark.parametrize("step", ["EHLO", "MAIL", "DATA"])
def test_a_relay_that_allows_one_connection_gets_everything_over_it(work, configure, step):
    class OneConnection(MailServer):
        first = None

        async def handle_EHLO(self, server, session, envelope, hostname, responses):
            self.first = self.first or server
            refusal = await self._scripted("EHLO", server, None)
            return [refusal] if refusal else await super().handle_EHLO(server, session, envelope, hostname, responses)

        async def _scripted(self, now, server, address):
            return "421 4.7.0 Too many connections" if now == step and server is not self.first else None

    with OneConnection() as relay:
        configure(smtp_url=relay.url)
        buyers = queue(12)
        assert send_due().outages == {}
    assert (states(), sorted(relay.recipients)) == ({("sent", 1)}, sorted(buyers))


def test_one_acceptance_confirms_the_refusals_and_all_goes_on(work, mail):
    gone = queue(22)
    mail.on["RCPT"] = lambda address: UNKNOWN if address in gone else None
    work(minutes=3)
    assert states() == {("pending", 0)}
    living = queue(1, start=22)
    work(minutes=2)
    assert (states(), mail.recipients) == ({("failed", 1), ("sent", 1)}, living)
    assert (suppressed(), outage()) == (set(gone), None)


def test_the_twentieth_refusal_takes_back_what_the_others_led_to_and_nothing_else(work, mail):
    suppress("weary@example.com", reasons.ADDED_BY_ADMIN)
    mail.on["RCPT"] = UNKNOWN
    first = queue(19)[0]
    send()
    report(placed("again", email=first))
    send()
    assert (states(), len(suppressed())) == ({("failed", 1), ("cancelled", 0)}, 20)
    queue(1, start=19)
    send()
    assert (states(), suppressed()) == ({("pending", 0)}, {"weary@example.com"})
    mail.on.clear()
    work(minutes=1)
    assert states() == {("sent", 1)}, "With no other recipient, they are the probes themselves"


@pytest.mark.parametrize(("domains", "living"), [(1, None), (3, "buyer12@")])
def test_refusals_within_one_domain_or_with_an_acceptance_between_are_believed(work, mail, domains, living):
    set_settings(smtp_connections=1)
    mail.on["RCPT"] = lambda address: None if living and address.startswith(living) else UNKNOWN
    queue(25, domains=domains)
    send()
    assert (len(suppressed()), outage()) == (25 - bool(living), None)


def test_an_outage_that_holds_nothing_any_more_is_forgotten(work, mail, configure):
    configure(smtp_url=f"smtp://127.0.0.1:{free_port()}")
    (buyer,) = queue(1)
    send()
    erase(buyer)
    send_due()
    assert outage() is None
