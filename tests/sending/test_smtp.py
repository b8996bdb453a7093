import ssl
import time
from contextlib import contextmanager

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from pm.outbox import reasons
from pm.sending import smtp, smtp_session
from pm.stores.mail_server import Security
from tests.support.builders import emails, make_due, make_rule, placed, report, send, set_settings, the_email
from tests.support.mail import HANG_UP, MailServer

pytestmark = [pytest.mark.one_database, pytest.mark.filterwarnings("ignore:Requiring AUTH|Session.login_data")]
BUYER, COPY = "ann@example.com", "files@example.com"


def send_one(address=BUYER, **rule):
    make_rule(**rule)
    report(placed(email=address))
    send()
    return the_email()


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def secure_server(mail, configure, authority):
    @contextmanager
    def start(scheme, offers=None, password="p%40ss"):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        logins = []

        def check(_server, _session, _envelope, _mechanism, data):
            logins.append(data.password.decode())
            return AuthResult(success=logins[-1] in ("p@ss", "pässwort"), handled=False)

        tls = {"smtps": {"ssl_context": context}, "smtp+starttls": {"tls_context": context}}.get(offers or scheme, {})
        with MailServer(authenticator=check, auth_require_tls=False, **tls) as server:
            configure(smtp_url=f"{scheme}://shop:{password}@127.0.0.1:{server.port}")
            server.logins = logins
            yield server

    return start


@pytest.fixture
def trusted(authority, monkeypatch):
    with authority.cert_pem.tempfile() as path:
        monkeypatch.setenv("SSL_CERT_FILE", path)
        yield


@pytest.mark.usefixtures("trusted")
@pytest.mark.parametrize(
    ("scheme", "password"), [("smtps", "p%40ss"), ("smtp+starttls", "pässwort"), ("smtp", "p%40ss")]
)
def test_it_signs_in_and_sends_over_each_kind_of_connection(secure_server, scheme, password):
    with secure_server(scheme, password=password) as server:
        assert send_one().status == "sent"
    assert (server.recipients, len(server.logins)) == ([BUYER], 1)


@pytest.mark.parametrize(
    ("scheme", "offers", "reason"),
    [
        ("smtps", None, reasons.BAD_CERTIFICATE),
        ("smtp+starttls", None, reasons.BAD_CERTIFICATE),
        ("smtp+starttls", "smtp", reasons.NO_STARTTLS),
    ],
)
def test_no_password_and_no_mail_goes_to_a_server_that_is_not_secure(secure_server, scheme, offers, reason):
    with secure_server(scheme, offers) as server:
        email = send_one()
    assert email.error.startswith(reason)
    assert server.received == server.logins == []


def test_a_refused_login_is_retried_and_the_error_keeps_the_password_secret(secure_server):
    with secure_server("smtp", password="wrong-one"):
        email = send_one()
    assert (email.status, email.error) == (
        "pending",
        f"{reasons.LOGIN_REFUSED}: 535 5.7.8 Authentication credentials invalid",
    )


def test_trouble_at_quit_does_not_undo_an_acceptance(mail):
    mail.on["QUIT"] = "421 closing"
    email = send_one()
    assert (email.status, email.attempts) == ("sent", 1)


@pytest.mark.parametrize("fault", ["hangs up", "stalls"])
def test_a_message_that_got_no_answer_may_have_been_delivered_and_is_not_retried(mail, monkeypatch, fault):
    monkeypatch.setattr(smtp_session, "ANSWER_SECONDS", 0.5)
    mail.on["DATA"] = HANG_UP if fault == "hangs up" else lambda _: mail.unstalled.wait() and None
    email = send_one()
    make_due()
    send()
    assert (email.status, len(mail.received)) == ("failed", 1)
    assert "may have been delivered" in email.error


@pytest.mark.parametrize(
    ("step", "reply"),
    [
        ("MAIL", HANG_UP),
        ("RCPT", HANG_UP),
        ("DATA", "451 4.3.0 later"),
        ("RCPT", "550 5.7.1 relaying denied"),
        ("RCPT", "450 4.1.1 unknown just now"),
        ("RCPT", "550 5.1.100 not one of the five"),
        ("MAIL", "550 5.1.1 the sender is unknown"),
        ("DATA", "554 5.7.0 looks like spam"),
    ],
)
def test_what_certainly_did_not_arrive_is_sent_later_and_the_address_is_not_blamed(mail, step, reply):
    mail.on[step] = reply
    assert send_one().status == "pending"
    mail.on.clear()
    make_due()
    send()
    assert (the_email().status, the_email().attempts, mail.recipients) == ("sent", 2, [BUYER])


@pytest.mark.parametrize("code", ["5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"])
def test_a_refused_mailbox_fails_at_once_and_no_copy_goes(mail, code):
    mail.on["RCPT"] = lambda address: f"550 {code} no such mailbox" if address == BUYER else None
    email = send_one(copy_to=[COPY], copy_method="copy" if code == "5.1.2" else "bcc")
    assert (email.status, email.attempts, mail.received) == ("failed", 1, [])
    assert email.error == f"{reasons.MAILBOX_REFUSED}: 550 {code} no such mailbox"


@pytest.mark.parametrize("method", ["bcc", "copy"])
def test_a_refused_copy_leaves_the_email_sent_with_a_note(mail, method):
    mail.on["RCPT"] = lambda address: "550 5.1.1 no such mailbox" if address == COPY else None
    email = send_one(copy_to=[COPY], copy_method=method)
    assert (email.status, mail.recipients) == ("sent", [BUYER])
    assert email.note.startswith(f"{reasons.COPY_FAILED}: {COPY}")


@pytest.mark.parametrize(("method", "envelopes"), [("bcc", [[BUYER, COPY]]), ("copy", [[BUYER], [COPY]])])
def test_the_buyer_never_sees_a_copy_address_and_is_never_a_copy(mail, method, envelopes):
    send_one(copy_to=[COPY, BUYER.upper()], copy_method=method)
    assert [message.recipients for message in mail.received] == envelopes
    assert COPY.encode() not in mail.received[0].raw


def test_a_copy_that_got_no_answer_stays_unconfirmed_and_is_not_repeated(mail):
    mail.on["DATA"] = lambda address: HANG_UP if address == COPY else None
    email = send_one(copy_to=[COPY], copy_method="copy")
    assert (email.status, mail.recipients) == ("sent", [BUYER, COPY])
    assert email.note.startswith(reasons.COPY_UNCONFIRMED)


def test_a_connection_is_used_again_and_its_limit_on_messages_costs_no_attempt(mail):
    mail.on["MAIL"] = lambda _: "421 too many messages" if mail.mails_on_connection == 11 else None
    set_settings(smtp_connections=1)
    make_rule()
    report(*(placed(str(id)) for id in range(25)))
    send()
    assert {(email.status, email.attempts) for email in emails()} == {("sent", 1)}
    assert (len(mail.received), mail.connections) == (25, 3)


def test_an_idle_connection_that_was_dropped_is_opened_again(app):
    with MailServer(timeout=0.3) as server:
        transport = smtp.SmtpTransport(smtp.MailServer("127.0.0.1", server.port, Security.PLAIN))
        transport.send(smtp.Envelope(COPY, BUYER), [b"first\r\n"])
        time.sleep(0.5)
        transport.send(smtp.Envelope(COPY, BUYER), [b"second\r\n"])
    assert ([message.raw for message in server.received], server.connections) == ([b"first\r\n", b"second\r\n"], 2)


def test_a_domain_goes_out_in_ascii(mail):
    send_one("a@bücher.example")
    assert mail.recipients == [mail.only.message["To"].addresses[0].addr_spec] == ["a@xn--bcher-kva.example"]


def test_a_mailbox_beyond_ascii_fails_at_once_where_the_server_lacks_smtputf8(mail):
    email = send_one("jörg@example.com")
    assert (email.status, email.error) == ("failed", f"{reasons.NEEDS_SMTPUTF8}: jörg@example.com")


def test_and_goes_where_the_server_has_it(mail, configure):
    with MailServer(enable_SMTPUTF8=True) as server:
        configure(smtp_url=server.url)
        send_one("jörg@example.com")
    assert server.recipients == ["jörg@example.com"]


@pytest.mark.parametrize("lines", [1, smtp_session.MAX_COPIED_BYTES // 50], ids=["at once", "in pieces"])
def test_lines_that_start_with_a_dot_arrive_unchanged(app, lines):
    message = [b"first\r\n.\r\n", b"..two\r\n", (b"x" * 76 + b"\r\n") * lines, b".three\r\n", b".four\r\n" * 10 * lines]
    with MailServer() as server:
        transport = smtp.SmtpTransport(smtp.MailServer("127.0.0.1", server.port, Security.PLAIN))
        transport.send(smtp.Envelope(COPY, BUYER), message)
    assert server.only.raw == b"".join(message)
