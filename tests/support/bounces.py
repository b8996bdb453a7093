"""Bounce messages."""

from tests.support.delivery import NO_SUCH_USER


def dsn(message_id, to="ann@example.com", action="failed", status="5.1.1", words=NO_SUCH_USER):
    return f"""From: MAILER-DAEMON@example.net
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b

This is the mail system.
--b
Content-Type: message/delivery-status

Reporting-MTA: dns; example.net

Final-Recipient: rfc822; {to}
Action: {action}
Status: {status}
Diagnostic-Code: smtp; {words}

--b
Content-Type: text/rfc822-headers

Message-ID: {message_id}
--b--
""".encode()
