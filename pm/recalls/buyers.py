"""Lists a recall's buyers, with the names and addresses of their orders."""

from collections.abc import Iterator, Sequence
from typing import Any

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, Select, and_, case, func, or_, select

from pm.addresses import address_key
from pm.extensions.database import connection, db
from pm.extensions.paging import CHUNK
from pm.orders.items import Item
from pm.orders.models import Order, OrderLine
from pm.orders.search import number_keys
from pm.orders.units import all_attributes
from pm.outbox.models import Email
from pm.recalls.models import BY_EMAIL, Reach, RecallBuyer, RecallLine
from pm.rules.choices import NOT_OWNED
from pm.stores.lookup import stores_by_id
from pm.text import search_key

# An address that an admin corrected comes before the order's.
RECIPIENT = case((Email.corrected, Email.recipient), else_=func.coalesce(Order.email, ""))
RECIPIENT_KEY = case((Email.corrected, Email.recipient_key), else_=func.coalesce(Order.email_key, ""))
_UNCORRECTED = RecallBuyer.units_corrected < RecallBuyer.units
_MISSED = RecallBuyer.reach.in_((Reach.NOT_REACHED, Reach.IN_DOUBT))
GROUPS = {
    "to_contact": and_(_MISSED, RecallBuyer.posted_at.is_(None), RecallBuyer.choice.is_(None), _UNCORRECTED),
    "posted": RecallBuyer.posted_at.is_not(None),
    "unanswered": RecallBuyer.choice.is_(None),
    "to_correct": and_(RecallBuyer.choice != NOT_OWNED, _UNCORRECTED),
    "corrected": ~_UNCORRECTED,
}
CONTACT_FIELDS = (
    "order",
    "store",
    "first_name",
    "last_name",
    "address",
    "country",
    "phone",
    "recipient",
    "units",
    "reason",
)


def listed(recall_id: int | None) -> Select[*tuple[Any, ...]]:
    """Of one recall, or of all."""
    of_email = (
        RECIPIENT.label("recipient"),
        Email.error,
        Email.delivery_reply,
        Email.id.is_not(None).label("has_email"),
    )
    query = select(RecallBuyer.id, RecallBuyer, Order, *of_email).select_from(RecallBuyer)
    query = query.outerjoin(Order, Order.id == RecallBuyer.order_id)
    query = query.outerjoin(Email, Email.id == RecallBuyer.email_id)
    return query if recall_id is None else query.where(RecallBuyer.recall_id == recall_id)


def named(text: str) -> ColumnElement[bool]:
    """By any of their order numbers, their address, their name or their last name."""
    by_name = (Order.name_key == search_key(text), Order.last_name_key == search_key(text))
    fits = or_(Order.number_key.in_(number_keys(text)), Order.email_key == address_key(text), *by_name)
    orders = select(Order.id).where(fits).correlate(None)
    return RecallBuyer.id.in_(select(RecallLine.buyer_id).where(RecallLine.order_id.in_(orders)))


def status_of(buyer: RecallBuyer) -> str:
    return Reach.REACHED.value if buyer.is_told else str(buyer.reach)


def reason_of(row: Any) -> str:
    """With the mail server's words, while the log has them."""
    buyer = row.RecallBuyer
    if buyer.posted_at and buyer.reach not in BY_EMAIL:
        return _("Reached by post")
    if buyer.is_told or not buyer.reason:
        return ""
    reason = row.error or (buyer.reason.with_detail(row.delivery_reply.stored) if row.delivery_reply else buyer.reason)
    return str(reason.translated())


def items_of(buyers: Sequence[RecallBuyer]) -> dict[int, list[Item]]:
    """By buyer, with the attributes that their orders hold now."""
    query = select(OrderLine).where(OrderLine.order_id.in_({line.order_id for each in buyers for line in each.lines}))
    attributes = {(line.order_id, line.id): all_attributes(line) for line in connection().execute(query)}
    return {
        buyer.id: [
            {**line.item, "attributes": attributes.get((line.order_id, line.item["line_id"]), {})}
            for line in buyer.lines
        ]
        for buyer in buyers
    }


def report_rows(recall_id: int) -> Iterator[dict[str, Any]]:
    for row in _all(listed(recall_id)):
        buyer = row.RecallBuyer
        yield {
            "order": row.Order.number if row.Order else "",
            "recipient": row.recipient,
            "status": status_of(buyer),
            "reason": reason_of(row),
            "choice": buyer.choice,
            "responded_at": buyer.responded_at,
            "units": buyer.units,
            "units_corrected": buyer.units_corrected,
        }


def contact_rows(recall_id: int) -> Iterator[Sequence[object]]:
    """Those whom email did not reach, with the columns of CONTACT_FIELDS."""
    for row in _all(listed(recall_id).where(GROUPS["to_contact"], Order.id.is_not(None))):
        order, store = row.Order, stores_by_id().get(row.RecallBuyer.store_id)
        contact = (order.first_name, order.last_name, "\n".join(order.address), order.country, order.phone)
        yield (order.number, store and store.code, *contact, row.recipient, row.RecallBuyer.units, reason_of(row))


def _all(query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
    """Detaches each chunk, since a commit by the caller would have every row read again."""
    query, last_id = query.order_by(RecallBuyer.id).limit(CHUNK), 0
    while rows := db.session.execute(query.where(RecallBuyer.id > last_id)).all():
        for each in {each for row in rows for each in (row.RecallBuyer, row.Order) if each}:
            db.session.expunge(each)
        yield from rows
        last_id = rows[-1].id
