"""What became of an order's emails, in words."""

from collections import defaultdict
from collections.abc import Iterator

from flask_babel import gettext as _
from flask_babel import ngettext
from sqlalchemy import and_, or_, select

from pm.extensions.database import db
from pm.orders.models import Order
from pm.outbox.history.models import LedgerEntry
from pm.outbox.models import Delivery, Email, Status
from pm.outbox.protocol.holds import Holds, diversion
from pm.outbox.repeats.forecast import foreseen_repeat
from pm.reports.wording import moment


def emails_by_rule(order: Order) -> dict[int, list[Email]]:
    """Oldest first. A mailing files its email under the buyer's newest order, and names the others in its items."""
    mailed = and_(Email.recipient_key == order.email_key, Email.bulk)
    emails = defaultdict(list)
    for email in db.session.scalars(select(Email).where(or_(Email.order_id == order.id, mailed))):
        if email.order_id == order.id or any(item["order_id"] == order.id for item in email.items):
            emails[email.rule_id].append(email)
    return {rule_id: sorted(found, key=lambda email: email.id) for rule_id, found in emails.items()}


def ledger_by_rule(order: Order) -> dict[int, LedgerEntry]:
    entries = select(LedgerEntry).filter_by(source_id=order.source_id, external_id=order.external_id)
    return {entry.rule_id: entry for entry in db.session.scalars(entries)}


def describe_status(email: Email, holds: Holds) -> Iterator[str]:
    if email.bulk:
        yield _("A mailing to past buyers queued an email on %(time)s.", time=moment(email.created_at))
    if email.status == Status.PENDING:
        yield from _describe_pending(email, holds)
    elif email.sent_at and email.status == Status.SENT:
        yield _describe_sent(email, moment(email.sent_at))
    elif email.status == Status.FAILED:
        yield _("The email failed. %(reason)s.", reason=_reason(email))
    else:
        yield _("The email was cancelled. %(reason)s.", reason=_reason(email))
    if email.delivery:
        yield describe_delivery(email)
    if email.delivery_reply:
        yield _("The server said: “%(reply)s”", reply=email.delivery_reply)


def describe_delivery(email: Email) -> str:
    address = email.recipient or "–"
    words = {
        Delivery.DELAYED: _("The email to %(address)s is delayed. The relay is still trying.", address=address),
        Delivery.DELIVERED: _("The email was delivered to %(address)s.", address=address),
        Delivery.BOUNCED: _("The email to %(address)s bounced, so the buyer was not reached.", address=address),
        Delivery.COMPLAINED: _("The email reached %(address)s, who marked it as spam.", address=address),
    }
    return words[Delivery(email.delivery or "")]


def describe_pruned(entry: LedgerEntry) -> str:
    if not entry.received_at:
        return _("An email was queued and did not reach the buyer. It is no longer in the log.")
    time = moment(entry.received_at)
    if entry.inherited:
        return _("The email went out on %(time)s for the order that this one replaces.", time=time)
    return _("The email went out on %(time)s. It is no longer in the log.", time=time)


def _describe_sent(email: Email, time: str) -> str:
    if email.diverted_to:
        return _("Test Mode sent the email to %(address)s on %(time)s.", address=email.diverted_to, time=time)
    return _("The mail server accepted the email to %(address)s on %(time)s.", address=email.recipient, time=time)


def _describe_pending(email: Email, holds: Holds) -> Iterator[str]:
    if repeat := foreseen_repeat(email.id, email.rule_id):
        yield _("This email will not go. %(reason)s.", reason=repeat.translated())
        return
    yield _("The email to %(address)s is due on %(time)s.", address=email.recipient, time=moment(email.scheduled_at))
    if email.attempts:
        yield ngettext(
            "%(num)d attempt has failed. %(reason)s.",
            "%(num)d attempts have failed. %(reason)s.",
            email.attempts,
            reason=_reason(email),
        )
    if hold := holds.of(email):
        yield _("It is held back. %(reason)s.", reason=hold.translated())
    elif address := diversion(email.store_id):
        yield _("Test Mode will send it to %(address)s instead.", address=address)
    if outage := holds.outage_of(email.store_id):
        yield _(
            "The trouble with the mail server began on %(time)s. Tries during an outage do not count as attempts.",
            time=moment(outage.since),
        )


def _reason(email: Email) -> str:
    return email.error.translated().rstrip(".") if email.error else ""
