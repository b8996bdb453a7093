"""Delivery reports, as values and as the relays post them."""

import json

from pm.extensions.database import db
from pm.outbox.delivery.applying import apply_reports
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import find_token

SECRET = "the-secret-for-reports"
BEARER = {"Authorization": f"Bearer {SECRET}"}
NO_SUCH_USER = "550 5.1.1 <ann@example.com>: no such user"


def token_of(received):
    return find_token(received.message["Message-ID"])


def about(received, kind, reply="", **changes):
    """A report on a message that the test's mail server received."""
    values = {"recipient": received.recipients[0], "reply": reply, "token": token_of(received)}
    return Report(ReportKind(kind), **values | changes)


def apply(*reports):
    matched = apply_reports(reports)
    db.session.commit()
    return matched


def sns(notice):
    return {"Type": "Notification", "MessageId": "1", "Message": json.dumps(notice)}


def hard_bounce(relay, received, words=NO_SUCH_USER):
    """Bears only what the relay returns of the header that is meant for it."""
    to, headers = received.recipients[0], received.message
    bounce = {"bounceType": "Permanent", "bouncedRecipients": [{"emailAddress": to, "diagnosticCode": words}]}
    tags = {"pm": [headers["X-SES-MESSAGE-TAGS"].removeprefix("pm=")]}
    failure = {"event": "failed", "severity": "permanent", "recipient": to, "delivery-status": {"message": words}}
    metadata = {"Metadata": {"pm": headers["X-PM-Metadata-pm"]}}
    return {
        "ses": sns({"eventType": "Bounce", "mail": {"tags": tags}, "bounce": bounce}),
        "postmark": {"RecordType": "Bounce", "Type": "HardBounce", "Email": to, "Details": words} | metadata,
        "sendgrid": [
            {"event": "bounce", "email": to, "reason": words} | json.loads(headers["X-SMTPAPI"])["unique_args"]
        ],
        "mailgun": {"event-data": failure | {"user-variables": json.loads(headers["X-Mailgun-Variables"])}},
        "brevo": {"event": "hard_bounce", "email": to, "reason": words, "X-Mailin-custom": headers["X-Mailin-custom"]},
    }[relay]
