"""Amazon SES, through SNS: identity notifications and published events, with or without SNS's envelope."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, Field, Json

from pm.feedback.relays.common import Confirmation, Payload, checked_against
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import find_token

NAME = "Amazon SES"
RETRY_STATUS = 503

_NOT_TRIED = ("Suppressed", "OnAccountSuppressionList")  # which says nothing new about the mailbox
_NO_COMPLAINT = ("not-spam", "auth-failure")


class _Envelope(Payload):
    Type: str = ""
    Message: str = ""


class _Subscription(Payload):
    SubscribeURL: str = Field(pattern=r"^https?://[!-~]+$", max_length=4000)


class _Header(Payload):
    name: str = ""
    value: str = ""


class _Mail(Payload):
    messageId: str = ""
    destination: list[str] = []
    headers: list[_Header] = []
    commonHeaders: dict[str, Any] = {}
    tags: dict[str, Any] = {}


class _Recipient(Payload):
    emailAddress: str
    status: str = ""
    diagnosticCode: str = ""


class _Details(Payload):
    recipients: list[str] = []
    smtpResponse: str = ""
    bounceType: str = ""
    bounceSubType: str = ""
    bouncedRecipients: list[_Recipient] = []
    complaintFeedbackType: str = ""
    complaintSubType: str = ""
    complainedRecipients: list[_Recipient] = []
    delayedRecipients: list[_Recipient] = []
    reason: str = ""


class _Notice(Payload):
    type: str = Field(validation_alias=AliasChoices("notificationType", "eventType"))
    mail: _Mail = _Mail()
    details: _Details = Field(
        _Details(), validation_alias=AliasChoices("bounce", "complaint", "delivery", "deliveryDelay", "reject")
    )


class _Notification(Payload):
    Message: Json[_Notice]


def read(event: Any) -> Iterator[Report | Confirmation]:
    envelope = _Envelope.model_validate(event)
    if envelope.Type == "SubscriptionConfirmation":
        yield Confirmation(_Subscription.model_validate(event).SubscribeURL)
    elif not (envelope.Type or envelope.Message):
        yield from _reports(_Notice.model_validate(event))
    elif envelope.Type != "UnsubscribeConfirmation" and not envelope.Message.startswith("Successfully validated"):
        yield from _reports(_Notification.model_validate(event).Message)


def _reports(notice: _Notice) -> Iterator[Report]:
    mail = notice.mail
    ids = (header.value for header in mail.headers if header.name.lower() in ("message-id", "x-ses-message-tags"))
    token = find_token(str(mail.tags.get("pm")), *ids, str(mail.commonHeaders.get("messageId")))
    for kind, recipient, reply in _findings(notice):
        yield Report(kind, recipient, reply, token, mail.messageId)


def _findings(notice: _Notice) -> Iterator[tuple[ReportKind, str, str]]:
    details = notice.details
    match notice.type:
        case "Delivery":
            yield from ((ReportKind.DELIVERED, each, details.smtpResponse) for each in details.recipients)
        case "DeliveryDelay":
            yield from (
                (ReportKind.DELAYED, each.emailAddress, each.diagnosticCode) for each in details.delayedRecipients
            )
        case "Reject":
            yield from ((ReportKind.SOFT_BOUNCE, each, details.reason) for each in notice.mail.destination)
        case "Complaint" if details.complaintFeedbackType not in _NO_COMPLAINT:
            kind = ReportKind.SOFT_BOUNCE if details.complaintSubType in _NOT_TRIED else ReportKind.COMPLAINED
            yield from ((kind, each.emailAddress, details.complaintSubType) for each in details.complainedRecipients)
        case "Bounce":
            for each in details.bouncedRecipients:
                if bounce := _bounce(details, each):
                    yield bounce, each.emailAddress, each.diagnosticCode or each.status or details.bounceSubType


def _bounce(details: _Details, recipient: _Recipient) -> ReportKind | None:
    if details.bounceType == "Permanent" and details.bounceSubType not in _NOT_TRIED:
        return checked_against(ReportKind.HARD_BOUNCE, recipient.status, recipient.diagnosticCode)
    # An out-of-office reply comes as a general bounce that no server's refusal goes with.
    is_vague = details.bounceSubType in ("General", "Undetermined", "")
    return None if is_vague and not (recipient.status or recipient.diagnosticCode) else ReportKind.SOFT_BOUNCE
