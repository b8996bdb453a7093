"""How far a mailing has come, and whom it has not reached."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import Select, Text, and_, case, exists, func, select, type_coerce

from pm.extensions.database import connection, db
from pm.extensions.paging import in_chunks
from pm.extensions.reason import ReasonText
from pm.feedback.status import reports_come
from pm.mailings import holders
from pm.mailings.audience import marketplace_notes
from pm.mailings.decisions import to_mail, with_an_email
from pm.orders.models import Order
from pm.outbox import reasons
from pm.outbox.by_hand.changes import BEING_SENT, waiting_count
from pm.outbox.history.models import Proof
from pm.outbox.models import Delivery, Email, Mailing, Status
from pm.outbox.repeats.equivalents import (
    ACCEPTED,
    BOUNCED,
    DOUBTED,
    Other,
    attempted,
    equivalent_attempted,
    has_equivalent,
)
from pm.stores.models import Store
from pm.text import translatable

FIELDS = ("outcome", "order", "store", "recipient", "first_name", "last_name", "skus", "reason")
BOUNCES_ARE_NOT_SEEN = translatable(
    "“Reached” means that the mail server accepted the email. A bounce after that is not seen here."
)
BOUNCES_ARE_SEEN = translatable("“Reached” means that the mail server accepted the email, and no bounce was reported.")


class Reach(StrEnum):
    REACHED = "reached"
    WAITING = "waiting"
    IN_DOUBT = "in doubt"
    NOT_REACHED = "not reached"


# Judged by the attempts and not the status: Test Mode's emails are Sent, and one that was resent may have Failed since.
REACH = case(
    (attempted(Email, ACCEPTED), Reach.REACHED.value),
    (Email.status == Status.PENDING, Reach.WAITING.value),
    (equivalent_attempted(ACCEPTED), Reach.REACHED.value),
    (attempted(Email, DOUBTED) | equivalent_attempted(DOUBTED), Reach.IN_DOUBT.value),
    # By an email that is no longer in the log.
    ((Email.error == reasons.ALREADY_RECEIVED) & ~equivalent_attempted(BOUNCED), Reach.REACHED.value),
    (has_equivalent(Other.finished_at.is_(None)), Reach.WAITING.value),
    else_=Reach.NOT_REACHED.value,
)
_SERVERS_WORDS = type_coerce(func.nullif(Email.delivery_reply, ""), Text)
_BOUNCE = reasons.BOUNCED.stored + func.coalesce(": " + _SERVERS_WORDS, "")
REASON = type_coerce(
    case((Email.delivery == Delivery.BOUNCED, _BOUNCE), else_=func.coalesce(Email.error, Email.note, "")), ReasonText
)


def progress(mailing: Mailing) -> Counter[str]:
    """Counts its emails by whether the buyer has the message today, from this mailing or through another email."""
    emails = select(REACH.label("reach")).where(Email.mailing_id == mailing.id).subquery()
    return Counter(dict(connection().execute(select(emails.c.reach, func.count()).group_by(emails.c.reach)).all()))


def deliveries(mailing: Mailing) -> dict[Delivery, int]:
    """Counts its emails by what was reported of them."""
    query = select(Email.delivery, func.count()).where(Email.mailing_id == mailing.id).group_by(Email.delivery)
    counts = dict(connection().execute(query).all())
    return {delivery: counts[delivery] for delivery in Delivery if delivery in counts}


def still_sending(mailings: Sequence[Mailing]) -> set[int]:
    pending = exists().where(Email.mailing_id == Mailing.id, Email.finished_at.is_(None))
    return set(connection().scalars(select(Mailing.id).where(Mailing.id.in_([each.id for each in mailings]), pending)))


def missed(mailing: Mailing) -> Select[*tuple[Any, ...]]:
    """The emails that have not certainly reached their buyer."""
    columns = (Email.id, Email.recipient, Email.items, Order.number, Order.first_name, Order.last_name, Store.code)
    query = select(*columns, REACH.label("reach"), REASON.label("reason"))
    query = query.join_from(Email, Order, Order.id == Email.order_id).outerjoin(Store, Store.id == Email.store_id)
    return query.where(Email.mailing_id == mailing.id, REACH.is_distinct_from(Reach.REACHED.value))


def caveats(mailing: Mailing, emails_held: int) -> Iterator[str]:
    yield _(BOUNCES_ARE_SEEN if reports_come() else BOUNCES_ARE_NOT_SEEN)
    yield from marketplace_notes(mailing)
    if mailing.in_progress:
        yield _("The mailing is still being queued, so this report is not complete.")
    elif (pruned := with_an_email(mailing) - emails_held) > 0:
        yield _("Emails that are no longer in the log are left out: %(count)s.", count=pruned)


def report_rows(mailing_id: int) -> Iterator[Sequence[object]]:
    mailing = db.session.get_one(Mailing, mailing_id)
    held = connection().execute(select(func.count()).where(Email.mailing_id == mailing_id)).scalar_one()
    notes = list(caveats(mailing, held))
    for rows in in_chunks(missed(mailing), Email.id):
        for row in rows:
            skus = ", ".join(dict.fromkeys(item["sku"] or item["name"] for item in row.items))
            buyer = (row.recipient, row.first_name, row.last_name)
            yield (row.reach, row.number, row.code, *buyer, skus, row.reason.translated())
    for rows in in_chunks(holders.without_an_email(mailing), Proof.id):
        for row in rows:
            reason = f"{_(holders.NO_EMAIL)} ({row.file_name})"
            yield (Reach.NOT_REACHED.value, row.order_number, row.code, row.recipient, "", "", "", reason)
    for note in notes:
        yield ("note", *[""] * (len(FIELDS) - 2), note)


def still_to_queue(mailing: Mailing) -> int:
    return max(0, mailing.expected - to_mail(mailing)) if mailing.in_progress else 0


def forecast_stop(mailing: Mailing) -> int:
    """How many buyers would go without it. An email that is being sent at this moment is not stopped."""
    return waiting_count(and_(Email.mailing_id == mailing.id, ~BEING_SENT)) + still_to_queue(mailing)
