"""Reasons become codes: `Sentence: detail` turns into `[code]: detail`. Any other text stays as it is."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

EMAIL_ERRORS = {
    "order_cancelled": "The order was cancelled",
    "order_refunded": "The order was fully refunded",
    "order_replaced": "The order was cancelled by an edit, and another replaces it",
    "lines_gone": "All matched lines were cancelled or refunded, or have left the order",
    "rule_deleted": "The rule was deleted",
    "rule_switched_off": "The rule was switched off",
    "store_deleted": "The store was deleted",
    "cancelled_by": "Cancelled by an admin",
    "mailing_stopped": "The mailing was stopped",
    "suppressed": "The address is suppressed",
    "opted_out": "The buyer has opted out of this store's optional mail",
    "erased": "The buyer's data was erased",
    "no_repeat": "The buyer has already received this email, and the rule does not repeat it yet",
    "already_received": "The buyer has already received this email for this purchase",
    "no_address": "The order has no email address",
    "invalid_address": "The email address is not valid",
    "needs_smtputf8": "The address needs SMTPUTF8, which the mail server does not offer",
    "mailbox_refused": "The mail server refused the mailbox for good",
    "refused": "The mail server refused the message",
    "past_size_limit": "The message is too large for the mail server",
    "only_test_recipient": "PM_TEST_MODE_RECIPIENT lets mail go to one address only",
    "throttled": "The mail server is throttling, or its quota is used up",
    "all_refused": "The mail server refuses every recipient, so it may be set up wrongly",
    "unreachable": "The mail server could not be reached",
    "login_refused": "The mail server refused the login",
    "bad_certificate": "The mail server's certificate could not be verified",
    "no_starttls": "The mail server does not offer STARTTLS",
    "connection_lost": "The connection was lost before the message was handed over",
    "no_answer": "The mail server did not answer the message, so it may have been delivered",
    "worker_lost": "The worker stopped while sending, so the message may have been delivered",
    "restored": "The database was restored from a backup, so the message may have been delivered",
    "kills_workers": "Five workers in a row stopped while they held this email, which was not sent",
    "hand_off_refused": "The database refused to record the hand-off, so the email was not sent",
    "template_deleted": "The rule's template no longer exists",
    "template_broken": "The template could not be rendered",
    "document_missing": "A document is missing",
    "too_large": "The PDFs together pass the limit of 20 MB",
    "unexpected": "The email could not be built",
}
EMAIL_NOTES = {
    "diverted": "Test Mode diverted this email to",
    "record_incomplete": "The database refused part of this email's record, so its proof or history may be missing",
    "copy_sent": "Copy accepted",
    "copy_failed": "Copy not sent",
    "copy_unconfirmed": "Copy unconfirmed",
}
SUPPRESSIONS = {
    "unsubscribed": "The buyer unsubscribed",
    "added_by_admin": "Added by an admin",
    "mailbox_refused": "The mail server refused the mailbox for good",
}
RESTORE_EVIDENCE = {
    "new_identity": "It is not the PostgreSQL database that this data was written to",
    "no_counter": "Its send counter is missing from the data folder",
    "counter_ahead": "More has been sent than it knows of",
}
NOTIFICATION_NOTES = {
    "ping": "The shop can reach this address",
    "test": "A test mails nobody",
    "unused_topic": "Only these topics are used",
    "draft": "The order is a draft",
    "not_fulfilled": "The fulfilment failed or was cancelled",
    "cancelled_in_shop": "It was cancelled in the shop",
    "broken_json": "The payload is not JSON that can be read",
    "bad_fields": "The payload has fields that cannot be read",
    "webhook_user": "The WordPress user who made this webhook may no longer see orders. Make the webhook anew",
    "unfetched": "The shop fails to give this record. Put it right there, then replay",
}
POLL_ERRORS = {
    "not_the_api": "The reply is not that of the shop's API. Check the shop's address",
    "reply_too_large": "The reply is larger than the limit of 20 MB",
    "bad_proxy": "Check the server's proxy variables. A proxy's address must start with http:// or https://",
    "demo": "The demo contacts no shop",
    "shop_too_slow": "The shop took too long to answer",
    "shop_unreachable": "The shop could not be reached",
    "redirected": "The shop redirects. Enter the address that it redirects to",
    "access_denied": "The shop refused the credentials, or they lack a permission",
    "shop_error": "The shop answered with an error",
    "compression": "The shop compresses its replies in another way than gzip or deflate",
    "other_key": "The credentials were saved under another SECRET_KEY",
    "poll_crashed": "The worker's log has the cause",
    "same_page": "The shop gives the same page again and again. Keep caches away from its API",
}
UPLOAD_DOUBTS = {
    "language_or_sku": "The name ends like a language, and was read as part of the SKU",
    "sku_or_language": "The end of the name was read as a language, and may be part of the SKU",
}


def upgrade():
    code_first_line("emails", "error", EMAIL_ERRORS)
    code_first_line("emails", "error", SUPPRESSIONS, cause_of="[suppressed]")
    code_first_line("emails", "note", EMAIL_NOTES)
    code_later_lines("emails", "note", EMAIL_NOTES)
    code_first_line("attempts", "reply", EMAIL_ERRORS)
    code_first_line("suppressions", "reason", SUPPRESSIONS)
    code_first_line("outage", "error", EMAIL_ERRORS)
    code_first_line("database_identity", "sign", RESTORE_EVIDENCE)
    code_first_line("deliveries", "note", NOTIFICATION_NOTES)
    code_later_lines("deliveries", "note", POLL_ERRORS)
    code_first_line("polls", "error", POLL_ERRORS)
    code_first_line("document_uploads", "doubt", UPLOAD_DOUBTS)


def code_first_line(table, name, sentences, cause_of=""):
    """One pass over the table, which writes only the rows that begin with one of the sentences."""
    column = sa.column(name, sa.Text)
    prefix = cause_of and f"{cause_of}: "
    text = sa.func.substr(column, len(prefix) + 1, type_=sa.Text)
    find = sa.func.strpos if op.get_bind().dialect.name == "postgresql" else sa.func.instr
    end = find(text + ": ", ": ", type_=sa.Integer)
    sentence = sa.func.substr(text, 1, end - 1)
    codes = {words: f"{cause_of}[{code}]" for code, words in sentences.items()}
    coded = sa.case(codes, value=sentence).concat(sa.func.substr(text, end))
    rows = sa.table(table, column).update().where(column.startswith(prefix), sentence.in_(codes))
    op.execute(rows.values({name: coded}))


def code_later_lines(table, name, sentences):
    """Only in rows whose first line was recognised. A detail never has a line break."""
    coded = column = sa.column(name, sa.Text)
    for code, words in sentences.items():
        coded = sa.func.replace(coded, f"\n{words}", f"\n[{code}]")
    op.execute(sa.table(table, column).update().where(column.like("[%\n%")).values({name: coded}))
