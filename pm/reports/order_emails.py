"""An order's emails in brief, for its page in the shop's own admin."""

from dataclasses import dataclass

from flask_babel import gettext as _
from sqlalchemy import select

from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.models import Delivery, Email, Status
from pm.reports.email_status import emails_by_rule, ledger_by_rule
from pm.rules.ruleset import rules_by_id
from pm.stores.models import Source


@dataclass(frozen=True)
class EmailInBrief:
    rule: str  # its name
    status: Status
    status_label: str
    reason: str
    at: str  # when it went, ended or is due
    url: str


@dataclass(frozen=True)
class OrderEmails:
    url: str | None
    emails: list[EmailInBrief]


def order_emails(source: Source, external_id: str, base_url: str) -> OrderEmails:
    if not (order := db.session.scalar(select(Order).filter_by(source_id=source.id, external_id=external_id))):
        return OrderEmails(None, [])
    url, by_rule = f"{base_url}/orders/{order.id}", emails_by_rule(order)
    emails = [_in_brief(email, base_url) for found in by_rule.values() for email in found]
    # The ledger still knows of those that have left the log.
    emails += [
        EmailInBrief(rule.name, Status.SENT, _("Sent"), "", entry.received_at.isoformat("T", "seconds"), url)
        for rule_id, entry in ledger_by_rule(order).items()
        if entry.received_at and rule_id not in by_rule and (rule := rules_by_id().get(rule_id))
    ]
    return OrderEmails(url, sorted(emails, key=lambda email: email.at))


def _in_brief(email: Email, base_url: str) -> EmailInBrief:
    status = Status(email.status)
    labels = {
        Status.PENDING: _("Pending"),
        Status.SENT: _("Diverted by Test Mode") if email.diverted_to else _("Sent"),
        Status.FAILED: _("Failed"),
        Status.CANCELLED: _("Cancelled"),
    }
    # A reason's detail may quote the mail server, which is for those who may read the log.
    reason = email.error.without_detail().translated() if email.error and status != Status.SENT else ""
    if email.delivery == Delivery.BOUNCED:
        reason = reasons.BOUNCED.translated()
    at = (email.finished_at or email.scheduled_at).isoformat("T", "seconds")
    return EmailInBrief(email.rule_name, status, labels[status], reason, at, f"{base_url}/log/{email.id}")
