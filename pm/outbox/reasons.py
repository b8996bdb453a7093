"""Why an email did not go. Stored in English, as `Reason` or `Reason: detail`, and translated when shown."""

from pm.orders.models import OrderState
from pm.text import one_line, storable, translatable

# Cancelled
ORDER_CLOSED: dict[str, str] = {
    OrderState.CANCELLED: translatable("The order was cancelled"),
    OrderState.REFUNDED: translatable("The order was fully refunded"),
    OrderState.REPLACED: translatable("The order was cancelled by an edit, and another replaces it"),
}
LINES_GONE = translatable("All matched lines were cancelled or refunded, or have left the order")
RULE_DELETED = translatable("The rule was deleted")
RULE_SWITCHED_OFF = translatable("The rule was switched off")
STORE_DELETED = translatable("The store was deleted")
CANCELLED_BY = translatable("Cancelled by an admin")
MAILING_STOPPED = translatable("The mailing was stopped")
SUPPRESSED = translatable("The address is suppressed")
OPTED_OUT = translatable("The buyer has opted out of this store's optional mail")
ERASED = translatable("The buyer's data was erased")
NO_REPEAT = translatable("The buyer has already received this email, and the rule does not repeat it yet")
ALREADY_RECEIVED = translatable("The buyer has already received this email for this purchase")

# Failed, or to be tried again
NO_ADDRESS = translatable("The order has no email address")
INVALID_ADDRESS = translatable("The email address is not valid")
NEEDS_SMTPUTF8 = translatable("The address needs SMTPUTF8, which the mail server does not offer")
MAILBOX_REFUSED = translatable("The mail server refused the mailbox for good")
REFUSED = translatable("The mail server refused the message")
PAST_SIZE_LIMIT = translatable("The message is too large for the mail server")
ONLY_TEST_RECIPIENT = translatable("PM_TEST_MODE_RECIPIENT lets mail go to one address only")
THROTTLED = translatable("The mail server is throttling, or its quota is used up")
ALL_REFUSED = translatable("The mail server refuses every recipient, so it may be set up wrongly")
UNREACHABLE = translatable("The mail server could not be reached")
LOGIN_REFUSED = translatable("The mail server refused the login")
BAD_CERTIFICATE = translatable("The mail server's certificate could not be verified")
NO_STARTTLS = translatable("The mail server does not offer STARTTLS")
CONNECTION_LOST = translatable("The connection was lost before the message was handed over")
NO_ANSWER = translatable("The mail server did not answer the message, so it may have been delivered")
WORKER_LOST = translatable("The worker stopped while sending, so the message may have been delivered")
RESTORED = translatable("The database was restored from a backup, so the message may have been delivered")
KILLS_WORKERS = translatable("Five workers in a row stopped while they held this email, which was not sent")
HAND_OFF_REFUSED = translatable("The database refused to record the hand-off, so the email was not sent")
TEMPLATE_DELETED = translatable("The rule's template no longer exists")
TEMPLATE_BROKEN = translatable("The template could not be rendered")
DOCUMENT_MISSING = translatable("A document is missing")
TOO_LARGE = translatable("The PDFs together pass the limit of 20 MB")
UNEXPECTED = translatable("The email could not be built")

# Why an address is suppressed, besides a refused mailbox
UNSUBSCRIBED = translatable("The buyer unsubscribed")
ADDED_BY_ADMIN = translatable("Added by an admin")

# Notes
DIVERTED = translatable("Test Mode diverted this email to")
RECORD_INCOMPLETE = translatable(
    "The database refused part of this email's record, so its proof or history may be missing"
)
COPY_SENT = translatable("Copy accepted")
COPY_FAILED = translatable("Copy not sent")
COPY_UNCONFIRMED = translatable("Copy unconfirmed")


def explained(reason: str, detail: object) -> str:
    text = one_line(storable(str(detail)))[:2000]
    return f"{reason}: {text}" if text else reason


def without_detail(text: str) -> str:
    """A reason alone, or the code of a reply. What follows either may quote a buyer."""
    return text[:3] if text[:3].isdecimal() else text.partition(": ")[0]
