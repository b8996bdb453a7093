"""Why an email did not go, why an address is suppressed, and the notes on an email."""

from pm.extensions.reason import Reason, coded
from pm.orders.models import OrderState

# Cancelled
ORDER_CLOSED: dict[str, Reason] = {
    OrderState.CANCELLED: coded("order_cancelled", "The order was cancelled"),
    OrderState.REFUNDED: coded("order_refunded", "The order was fully refunded"),
    OrderState.REPLACED: coded("order_replaced", "The order was cancelled by an edit, and another replaces it"),
}
LINES_GONE = coded("lines_gone", "All matched lines were cancelled or refunded, or have left the order")
CONDITIONS_UNMET = coded("conditions_unmet", "The order has changed, and no longer meets the conditions of the rule")
SHIPMENT_CANCELLED = coded("shipment_cancelled", "The shipment was cancelled")
RULE_DELETED = coded("rule_deleted", "The rule was deleted")
RULE_SWITCHED_OFF = coded("rule_switched_off", "The rule was switched off")
STORE_DELETED = coded("store_deleted", "The store was deleted")
SOURCE_DELETED = coded("source_deleted", "The source was deleted")
CANCELLED_BY = coded("cancelled_by", "Cancelled by an admin")
MAILING_STOPPED = coded("mailing_stopped", "The mailing was stopped")
SUPPRESSED = coded("suppressed", "The address is suppressed")
OPTED_OUT = coded("opted_out", "The buyer has opted out of this store's optional mail")
MARKETPLACE = coded("marketplace", "The address belongs to a marketplace, which allows no optional mail")
NO_CONSENT = coded("no_consent", "The buyer does not accept marketing, and this store's optional mail needs consent")
ERASED = coded("erased", "The buyer's data was erased")
ANSWERED = coded("answered", "The buyer has answered, or their units are corrected, so they need no reminder")
NO_REPEAT = coded("no_repeat", "The buyer has already received this email, and the rule does not repeat it yet")
REORDERED = coded("reordered", "The buyer has ordered again")
ALREADY_RECEIVED = coded("already_received", "The buyer has already received this email for this purchase")

# Failed, or to be tried again
NO_ADDRESS = coded("no_address", "The order has no email address")
INVALID_ADDRESS = coded("invalid_address", "The email address is not valid")
NEEDS_SMTPUTF8 = coded("needs_smtputf8", "The address needs SMTPUTF8, which the mail server does not offer")
MAILBOX_REFUSED = coded("mailbox_refused", "The mail server refused the mailbox permanently")
REFUSED = coded("refused", "The mail server refused the message")
PAST_SIZE_LIMIT = coded("past_size_limit", "The message is too large for the mail server")
ONLY_TEST_RECIPIENT = coded("only_test_recipient", "PM_TEST_MODE_RECIPIENT lets mail go to one address only")
THROTTLED = coded("throttled", "The mail server is throttling, or its quota is used up")
ALL_REFUSED = coded("all_refused", "The mail server refuses every recipient, so it may be set up wrongly")
UNREACHABLE = coded("unreachable", "The mail server could not be reached")
LOGIN_NEEDED = coded("login_needed", "The mail server takes no mail without a login. Enter a user name and a password")
LOGIN_REFUSED = coded("login_refused", "The mail server refused the login")
PASSWORDS_OFF = coded("passwords_off", "The mail server no longer takes passwords. Sign in with OAuth 2")
TOKEN_REFUSED = coded(
    "token_refused",
    "The mail server refused the OAuth token. Give the app access to the mailbox, and switch SMTP on for it",
)
TOKEN_STORE_AWAY = coded("token_store_away", "The OAuth token could not be read from the database")
BAD_CERTIFICATE = coded("bad_certificate", "The mail server's certificate could not be verified")
NO_STARTTLS = coded("no_starttls", "The mail server does not offer STARTTLS")
CONNECTION_LOST = coded("connection_lost", "The connection was lost before the message was handed over")
NO_ANSWER = coded("no_answer", "The mail server did not answer the message, so it may have been delivered")
WORKER_LOST = coded("worker_lost", "The worker stopped while sending, so the message may have been delivered")
RESTORED = coded("restored", "The database was restored from a backup, so the message may have been delivered")
KILLS_WORKERS = coded(
    "kills_workers", "The email was not sent, because five workers in a row stopped while working on it"
)
HAND_OFF_REFUSED = coded(
    "hand_off_refused", "The database could not record the start of sending, so the email was not sent"
)
TEMPLATE_DELETED = coded("template_deleted", "The rule's template no longer exists")
TEMPLATE_BROKEN = coded("template_broken", "The template could not be rendered")
EMPTY_SUBJECT = coded("empty_subject", "The template gives an empty subject for this order")
EMPTY_BODY = coded("empty_body", "The template gives an empty body for this order")
REPLY_TO_LEFT_OUT = coded("reply_to_left_out", "Sent without the reply-to address, which is not ASCII before the @")
DOCUMENT_MISSING = coded("document_missing", "A document is missing")
TOO_LARGE = coded("too_large", "The PDFs together are larger than the limit of 20 MB")
CANNOT_LINK = coded("cannot_link", "They cannot be linked without a public address, or for a marketplace's buyer")
UNEXPECTED = coded("unexpected", "The email could not be built")
IN_DOUBT = (NO_ANSWER, WORKER_LOST, RESTORED)  # programs look for "may have been delivered" in their words

# Why an address is suppressed, besides a refused mailbox
UNSUBSCRIBED = coded("unsubscribed", "The buyer unsubscribed")
IMPORTED = coded("imported", "Loaded from a file of opt-outs")
BOUNCED = coded("bounced", "The email bounced")
COMPLAINED = coded("complained", "The buyer marked an email as spam")
ADDED_BY_ADMIN = coded("added_by_admin", "Added by an admin")

# Notes
DIVERTED = coded("diverted", "Test Mode diverted this email to")
SETTLED = coded("settled", "It was in doubt, until a delivery report showed that the mail server had accepted it")
RECORD_INCOMPLETE = coded(
    "record_incomplete", "The database refused part of this email's record, so its proof or history may be missing"
)
TEXT_IN_FALLBACK = coded("text_in_fallback", "The template lacks the wanted language, so the fallback was sent")
DOCUMENT_IN_FALLBACK = coded("document_in_fallback", "A document lacks the wanted language, so the fallback was sent")
SENT_AS_LINKS = coded("sent_as_links", "Linked and not attached")
COPY_SENT = coded("copy_sent", "Copy accepted")
COPY_FAILED = coded("copy_failed", "Copy not sent")
COPY_UNCONFIRMED = coded("copy_unconfirmed", "Copy unconfirmed")
