"""Which emails would not go if an admin sent them now. It asks the sender's own checks, and changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import ColumnElement, select

from pm.extensions.database import connection
from pm.extensions.reason import Reason
from pm.orders.erasures import erased_among
from pm.outbox import reasons
from pm.outbox.by_hand.changes import BEING_SENT, NEXT_RECIPIENT, count_by_status
from pm.outbox.following import items_now
from pm.outbox.models import Email
from pm.outbox.protocol.claims import Claim, as_claims
from pm.outbox.protocol.outcomes import Outcome
from pm.outbox.repeats.equivalents import superseded_among
from pm.outbox.repeats.forecast import repeats_among
from pm.sending.preparing import prepare
from pm.stores.lookup import buyer_key

MOST_CHECKED = 2_000  # for a question, which must come quickly; the action checks every email


@dataclass
class Forecast:
    going: Counter[str]  # by status, with those that were not checked
    left_out: dict[Reason, list[int]] = field(default_factory=lambda: defaultdict(list))
    unchecked: int = 0


def forecast_resend(which: ColumnElement[bool], forced: bool = True, most: int = MOST_CHECKED) -> Forecast:
    forecast = Forecast(Counter(count_by_status(which)))
    oldest = select(Email.id, Email.status).where(which).order_by(Email.created_at, Email.id).limit(most)
    statuses = dict(connection().execute(oldest).all())
    forecast.unchecked = max(0, forecast.going.total() - len(statuses))
    for email_id, reason in sorted(obstacles_to_resend(Email.id.in_(statuses), forced=forced).items()):
        forecast.going -= Counter([statuses[email_id]])
        forecast.left_out[reason.without_detail()].append(email_id)
    return forecast


def obstacles_to_resend(
    which: ColumnElement[bool], address: str | None = None, forced: bool = True
) -> dict[int, Reason]:
    """By id, why the sender would cancel or fail an email after Resend. `address` is one that an admin typed."""
    query = select(Email, NEXT_RECIPIENT.label("next_recipient")).where(which, ~BEING_SENT).order_by(Email.id)
    emails = connection().execute(query).all()
    items, recipients = items_now(emails), {email.id: address or email.next_recipient for email in emails}
    resent = [
        replace(each, recipient=to, buyer_key=buyer_key(to), items=items[each.id], attempts=0, forced=forced)
        for each in as_claims(emails)
        for to in [recipients[each.id]]
    ]
    same_address = [email.id for email in emails if email.bulk and recipients[email.id] == email.recipient]
    found = dict.fromkeys(superseded_among(same_address), reasons.ALREADY_RECEIVED) | obstacles(resent)
    return found if forced else found | repeats_among([each for each in resent if each.id not in found])


def obstacles(emails: Sequence[Claim]) -> dict[int, Reason]:
    found = {each.claim.id: each.reply for each in prepare(emails) if isinstance(each, Outcome)}
    erased = erased_among(each.order_id for each in emails if not each.recipient)
    return found | {each.id: reasons.ERASED for each in emails if not each.recipient and each.order_id in erased}
