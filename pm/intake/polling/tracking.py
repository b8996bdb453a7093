"""Magento leaves a shipment's `updated_at` alone when it gains a tracking number, so no listing shows that."""

from sqlalchemy import select

from pm.extensions.database import db
from pm.intake.polling.cursor import PAGE_SIZE
from pm.orders.models import EventType, Order
from pm.outbox.models import IS_PENDING, Email


def shipments_to_read_again(source_id: int) -> list[int]:
    """The ids of the shipments whose emails go next."""
    waiting = select(Email.event_ref).join(Order, Order.id == Email.order_id)
    waiting = waiting.where(IS_PENDING, ~Email.bulk, Email.trigger == EventType.SHIPPED, Order.source_id == source_id)
    refs = db.session.scalars(waiting.order_by(Email.scheduled_at).limit(PAGE_SIZE)).all()
    db.session.commit()  # no transaction stays open while we wait for the network
    return sorted({int(ref) for ref in refs if ref and ref.isdecimal()})
