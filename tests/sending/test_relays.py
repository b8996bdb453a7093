"""What real relays demand of a client: its name, its login, the message's size, and patience."""

import hmac
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from threading import Event, Thread

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from pm.outbox import reasons
from pm.sending import smtp, smtp_handshake, smtp_session
from pm.sending.sender import send_due
from pm.sending.transport import Envelope, TooLarge, Undeliverable
from pm.stores.mail_server import mail_server
from tests.sending.test_smtp import BUYER, COPY, send_one
from tests.support.builders import emails, make_rule, placed, report, set_settings
from tests.support.mail import MailServer
from tests.support.servers import wait_until

pytestmark = [
    pytest.mark.one_database,
    pytest.mark.usefixtures("mail"),
    pytest.mark.filterwarnings("ignore:Requiring AUTH|Session.login_data"),
]


class Relay(MailServer):
    """Takes the password `grün`, and notes names and logins."""

    def __init__(self, mechanisms=("PLAIN", "LOGIN"), greeting_reply=None, **options):
        self.names, self.logins, self.greeting_reply = [], [], greeting_reply
        excluded = {"PLAIN", "LOGIN", "CRAM-MD5"} - set(mechanisms)
        super().__init__(authenticator=self.check, auth_require_tls=False, auth_exclude_mechanism=excluded, **options)
        self._controller.handler.auth_CRAM__MD5 = self.challenge

    def check(self, _server, session, _envelope, mechanism, data):
        self.logins.append((mechanism, "encrypted" if session.ssl else "clear"))
        return AuthResult(success=(data.login, data.password) == (b"shop", "grün".encode()), handled=False)

    async def challenge(self, server, _arguments):
        answer = await server.challenge_auth("<1@test>")
        self.logins.append(("CRAM-MD5", "hashed"))
        digest = hmac.new("grün".encode(), b"<1@test>", "md5").hexdigest()
        return AuthResult(success=answer.decode() == f"shop {digest}", handled=False)

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        self.names.append(hostname)
        responses = await super().handle_EHLO(server, session, envelope, hostname, responses)
        return [self.greeting_reply] if self.greeting_reply else responses


@pytest.fixture
def relay(configure):
    @contextmanager
    def start(url="smtp://", **options):
        with Relay(**options) as server:
            configure(smtp_url=f"{url}127.0.0.1:{server.port}")
            yield server

    return start


@pytest.mark.parametrize(
    ("machine", "public", "name"),
    [
        ("mx.example.net", "https://pm.example.org", "mx.example.net"),
        ("3f2a9c", "https://pm.example.org:8443/pm", "pm.example.org"),
        ("localhost.localdomain", "https://pm.bücher.example", "pm.xn--bcher-kva.example"),
        ("3f2a9c", "http://192.0.2.7", "example.com"),
        ("3f2a9c", None, "example.com"),
    ],
)
def test_it_greets_with_a_full_name_its_own_or_the_public_one_or_the_senders(
    relay, configure, monkeypatch, machine, public, name
):
    monkeypatch.setattr(smtp_handshake, "_machine_name", lambda: machine)
    configure(base_url=public)
    with relay() as server:
        send_one()
    assert server.names == [name]


def test_the_reply_to_a_refused_greeting_is_kept(relay):
    with relay(greeting_reply="421 4.7.0 Try again later, closing connection. (EHLO)"):
        assert send_one().error.endswith("421 4.7.0 Try again later, closing connection. (EHLO)")


def test_a_server_that_knows_no_ehlo_is_greeted_with_helo(relay):
    with relay(greeting_reply="502 5.5.2 command not recognized"):
        assert send_one().status == "sent"


@pytest.mark.parametrize("mechanism", ["PLAIN", "LOGIN", "CRAM-MD5"])
def test_a_password_beyond_ascii_works_with_each_mechanism(relay, mechanism):
    with relay("smtp://shop:gr%C3%BCn@", mechanisms=[mechanism]) as server:
        assert send_one().status == "sent"
    assert [used for used, _ in server.logins] == [mechanism]


def test_a_wrong_password_is_tried_once_and_not_with_each_mechanism(relay):
    with relay("smtp://shop:rot@") as server:
        assert send_one().error.startswith(f"{reasons.LOGIN_REFUSED}: 535")
    assert len(server.logins) == 1


def test_a_login_over_plain_smtp_is_encrypted_where_that_is_offered_whatever_the_certificate(relay):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("another.example").configure_cert(context)
    with relay("smtp://shop:grün@", tls_context=context) as server:
        assert send_one().status == "sent"
    assert server.logins == [("PLAIN", "encrypted")]


def test_an_authority_made_by_plain_openssl_is_trusted_on_a_python_that_is_strict(relay, tmp_path, monkeypatch):
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for options in (
        "-subj /CN=Office -keyout ca.key -out ca.pem",
        "-subj /CN=relay -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1",
    ):
        subprocess.run(f"{new} {options}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")

    def as_in_python_3_13(create=ssl.create_default_context):
        strict = create()
        strict.verify_flags |= ssl.VERIFY_X509_STRICT
        return strict

    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with relay("smtp+starttls://", tls_context=context):
        monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
        assert send_one().status == "sent"


@pytest.mark.parametrize("test_mode", ["off", "on"])
def test_a_message_past_the_stated_size_fails_at_once_with_both_sizes_and_is_not_uploaded(relay, test_mode):
    set_settings(test_mode=test_mode, test_mode_recipient=COPY)
    with relay(data_size_limit=100) as server:
        email = send_one()
    size, limit = email.error.removeprefix(f"{reasons.PAST_SIZE_LIMIT}: ").split(" bytes, ")
    assert (email.status, email.attempts, server.mails_on_connection) == ("failed", 1, 0)
    assert (int(size) > 100, limit) == (True, "limit 100 bytes")


@pytest.mark.parametrize(
    ("step", "reply", "too_large"),
    [
        ("MAIL", "552 5.3.4 Message size exceeds fixed limit", True),
        ("RCPT", "552 5.2.3 too much for this mailbox", True),
        ("DATA", "552 5.3.4 no", True),
        ("DATA", "554 Message is too long.", True),
        ("DATA", "552 Error: Too much mail data", True),
        ("RCPT", "552 5.2.2 message size exceeds the quota that is left", False),
        ("DATA", "552 5.7.0 this attachment is blocked", False),
    ],
)
def test_a_refusal_for_size_fails_at_once_and_no_other_552_does(mail, step, reply, too_large):
    mail.on[step] = reply
    email = send_one()
    assert email.status == ("failed" if too_large else "pending")
    assert email.error.endswith(f" bytes, limit 33554432 bytes, {reply}") == too_large


def test_a_server_that_breaks_off_an_upload_for_its_size_is_heard(configure):
    def serve():
        with listener.accept()[0] as peer:
            for reply in (b"220 hi", b"250 hi", b"250 ok", b"250 ok", b"354 go on"):
                peer.sendall(reply + b"\r\n")
                peer.recv(1000)
            peer.sendall(b"552 5.3.4 enough\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        configure(smtp_url=f"smtp://127.0.0.1:{listener.getsockname()[1]}")
        Thread(target=serve, daemon=True).start()
        with pytest.raises(TooLarge, match=r"20000000 bytes, 552 5\.3\.4 enough"):
            smtp.SmtpTransport(mail_server()).send(Envelope(COPY, BUYER), [b"x" * 20_000_000])


def test_the_answer_to_the_final_dot_may_take_longer_than_the_message_and_the_lease(mail, configure, monkeypatch):
    monkeypatch.setattr(smtp_session, "STEP_SECONDS", 1.0)
    monkeypatch.setattr(smtp_session, "MESSAGE_SECONDS", 1.0)
    configure(lease_seconds=1)
    mail.on["DATA"] = lambda _: time.sleep(1.3)
    assert (send_one().status, mail.recipients) == ("sent", [BUYER])


@pytest.mark.parametrize("envelope", [Envelope(COPY, BUYER), Envelope(COPY, "dev@example.com", [BUYER])])
def test_under_a_forced_test_recipient_no_mail_leaves_for_anyone_else(mail, configure, envelope):
    configure(test_mode_recipient="dev@example.com")
    transport = smtp.SmtpTransport(mail_server())
    with pytest.raises(Undeliverable, match=r"PM_TEST_MODE_RECIPIENT .*: dev@example\.com"):
        transport.send(envelope, [b"text\r\n"])
    transport.send(Envelope(COPY, "Dev@example.com"), [b"text\r\n"])
    transport.close()
    assert mail.recipients == ["Dev@example.com"]


def test_a_run_that_is_told_to_stop_frees_the_rest_without_waiting_for_a_slow_answer(app, mail):
    def stop_and_stall(_):
        stop.set()
        with app.app_context():
            wait_until(lambda: [email.token is None for email in emails()] == [False, True, True])

    stop, mail.on["DATA"] = Event(), stop_and_stall
    set_settings(smtp_connections=1)
    make_rule()
    report(*(placed(id) for id in "123"))
    send_due(stop)
    assert [email.status for email in emails()] == ["sent", "pending", "pending"]
