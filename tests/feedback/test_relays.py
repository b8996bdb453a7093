import json

import pytest

from pm.feedback.reading import read_webhook
from pm.feedback.relays import RELAYS
from tests.support.delivery import sns

ANN, TOKEN = "ann@example.com", "email-7." + "ab" * 12
FULL = "552 5.2.2 The mailbox cannot take more"


def ses_bounce(type, subtype="General", **recipient):
    bounce = {"bounceType": type, "bounceSubType": subtype, "bouncedRecipients": [{"emailAddress": ANN} | recipient]}
    return sns({"notificationType": "Bounce", "bounce": bounce})


def ses_complaint(type):
    complaint = {"complaintFeedbackType": type, "complainedRecipients": [{"emailAddress": ANN}]}
    return {"notificationType": "Complaint", "complaint": complaint}


def postmark(type, **more):
    return {"RecordType": "Bounce", "Type": type, "Email": ANN} | more


def plain(event, **more):
    return {"event": event, "email": ANN} | more


def mailgun(event, **more):
    return {"event-data": {"event": event, "recipient": ANN} | more}


def read(relay, event):
    return read_webhook(RELAYS[relay], json.dumps(event).encode())


@pytest.mark.parametrize(
    ("relay", "event", "kind"),
    [
        ("ses", sns({"notificationType": "Delivery", "delivery": {"recipients": [ANN]}}), "delivered"),
        (
            "ses",
            {"eventType": "DeliveryDelay", "deliveryDelay": {"delayedRecipients": [{"emailAddress": ANN}]}},
            "delayed",
        ),
        ("ses", ses_bounce("Permanent"), "hard_bounce"),
        ("ses", ses_bounce("Permanent", "OnAccountSuppressionList"), "soft_bounce"),
        ("ses", ses_bounce("Transient", "MailboxFull"), "soft_bounce"),
        ("ses", ses_bounce("Transient", status="4.4.7"), "soft_bounce"),
        ("ses", ses_bounce("Transient"), None),
        ("ses", ses_complaint(None), "complained"),
        ("ses", ses_complaint("not-spam"), None),
        ("ses", {"Type": "Notification", "Message": "Successfully validated SNS topic for Amazon SES."}, None),
        ("postmark", {"RecordType": "Delivery", "Recipient": ANN, "Metadata": None}, "delivered"),
        ("postmark", {"RecordType": "SpamComplaint", "Email": ANN}, "complained"),
        ("postmark", postmark("HardBounce", Details="550 5.1.1 at 10.4.2.1"), "hard_bounce"),
        ("postmark", postmark("SoftBounce"), "soft_bounce"),
        ("postmark", postmark("Transient"), "delayed"),
        ("postmark", postmark("AutoResponder"), None),
        ("sendgrid", plain("deferred"), "delayed"),
        ("sendgrid", plain("bounce", type="bounce", status="5.0.0"), "hard_bounce"),
        ("sendgrid", plain("bounce", type="bounce", reason=FULL), "soft_bounce"),
        ("sendgrid", plain("bounce", type="blocked"), "soft_bounce"),
        ("sendgrid", plain("dropped"), "soft_bounce"),
        ("sendgrid", plain("spamreport"), "complained"),
        ("sendgrid", plain("open"), None),
        ("mailgun", mailgun("delivered", **{"user-variables": []}), "delivered"),
        ("mailgun", mailgun("failed", severity="temporary"), "delayed"),
        ("mailgun", mailgun("failed", severity="permanent", reason="bounce"), "hard_bounce"),
        ("mailgun", mailgun("failed", severity="permanent", reason="old"), "soft_bounce"),
        ("mailgun", mailgun("failed", severity="permanent", reason="suppress-bounce"), "soft_bounce"),
        ("mailgun", mailgun("complained"), "complained"),
        ("brevo", plain("invalid_email"), "hard_bounce"),
        ("brevo", plain("hard_bounce", reason="550 5.7.1 policy"), "soft_bounce"),
        ("brevo", plain("blocked"), "soft_bounce"),
        ("brevo", plain("spam"), "complained"),
        ("brevo", plain("request"), None),
    ],
)
def test_each_event_gets_its_kind(relay, event, kind):
    contents = read(relay, event)
    assert contents.unreadable == []
    assert [(each.kind, each.recipient) for each in contents.reports] == ([(kind, ANN)] if kind else [])


@pytest.mark.parametrize(
    ("relay", "event"),
    [
        (
            "ses",
            ses_complaint("abuse") | {"mail": {"headers": [{"name": "Message-Id", "value": f"<{TOKEN}@a.example>"}]}},
        ),
        ("sendgrid", plain("delivered", **{"smtp-id": f"<{TOKEN}@a.example>"})),
        ("mailgun", mailgun("delivered", message={"headers": {"message-id": f"{TOKEN}@a.example"}})),
        ("brevo", plain("delivered", **{"message-id": f"<{TOKEN}@a.example>"})),
    ],
)
def test_the_message_id_gives_the_token_too(relay, event):
    assert read(relay, event).reports[0].token == TOKEN


def test_sendgrids_id_is_the_one_in_its_reply():
    assert read("sendgrid", plain("delivered", sg_message_id="W8e-Qm.filterdrecv-1.0")).reports[0].relay_id == "W8e-Qm"


@pytest.mark.parametrize("relay", RELAYS)
@pytest.mark.parametrize("body", [b"", b"\xff\x00", b"null", b"{}", b"[[]]", b'{"event": {}}', b"[" * 5000], ids=len)
def test_what_is_no_event_is_unreadable(relay, body):
    contents = read_webhook(RELAYS[relay], body)
    assert (contents.reports, len(contents.unreadable)) == ([], 1)
