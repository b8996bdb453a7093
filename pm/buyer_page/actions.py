"""What can be done with a buyer's page. Each function checks, changes and commits."""

from sqlalchemy import update

from pm.accounts import audit
from pm.extensions.database import db
from pm.orders.models import Order
from pm.text import translatable


def revoke_links(order: Order) -> None:
    """Ends every link that was made for the order so far. A later email carries a new one."""
    db.session.execute(update(Order).filter_by(id=order.id).values(link_version=Order.link_version + 1))
    audit.record(translatable("revoked the links of"), "orders", order.number)
    db.session.commit()
