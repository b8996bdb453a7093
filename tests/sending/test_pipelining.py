import pytest

from pm.outbox import reasons
from pm.sending.smtp_session import SmtpSession
from tests.support.builders import emails, make_rule, placed, report, send, set_settings
from tests.support.mail import HANG_UP, MailServer

pytestmark = pytest.mark.one_database


class PipeliningServer(MailServer):
    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        first, *rest = await super().handle_EHLO(server, session, envelope, hostname, responses)
        return [first, "250-PIPELINING", *rest]


@pytest.fixture
def relay(app, configure):
    with PipeliningServer() as server:
        configure(smtp_url=server.url)
        set_settings(sender_email="shop@example.com", smtp_connections=1)
        yield server


@pytest.mark.parametrize(("server", "expected"), [("relay", [["MAIL", "RCPT"]]), ("mail", [["MAIL"], ["RCPT"]])])
def test_sender_and_buyer_go_together_only_where_the_server_offers_it_and_data_goes_alone(
    app, request, monkeypatch, server, expected
):
    server, written, write = request.getfixturevalue(server), [], SmtpSession.send

    def note(session, text):
        written.append([line[:4].upper() for line in text.splitlines()])
        write(session, text)

    monkeypatch.setattr(SmtpSession, "send", note)
    make_rule()
    report(placed())
    send()
    assert (written, server.recipients) == ([["EHLO"], *expected, ["DATA"], ["QUIT"]], ["ann@example.com"])


@pytest.mark.parametrize(
    ("step", "reply", "status", "reason", "connections"),
    [
        ("MAIL", "550 5.1.1 the sender is unknown", "pending", reasons.REFUSED, 1),
        ("RCPT", "550 5.1.1 no such mailbox", "failed", reasons.MAILBOX_REFUSED, 1),
        ("RCPT", HANG_UP, "pending", reasons.CONNECTION_LOST, 2),
    ],
)
def test_each_reply_counts_for_its_own_command_and_the_next_email_goes(relay, step, reply, status, reason, connections):
    replies = iter([reply])
    relay.on[step] = lambda _: next(replies, None)
    make_rule()
    report(placed("1"), placed("2", email="bo@example.com"))
    send()
    first, second = emails()
    assert (first.status, first.error.is_a(reason), second.status) == (status, True, "sent")
    assert (relay.recipients, relay.connections) == (["bo@example.com"], connections)
