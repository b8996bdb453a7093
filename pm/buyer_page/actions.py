"""What can be done with a buyer's page. Each function checks, changes and commits."""

from sqlalchemy import update

from pm import clock
from pm.accounts import audit
from pm.buyer_page.documents import OfferedFile
from pm.buyer_page.visits import Visit
from pm.extensions.database import db, upsert
from pm.orders.models import Order
from pm.outbox.figures.counting import Count, add_counts
from pm.outbox.figures.models import Figure
from pm.outbox.history.models import Download
from pm.text import translatable


def revoke_links(order: Order) -> None:
    """Ends every link that was made for the order so far. A later email carries a new one."""
    db.session.execute(update(Order).filter_by(id=order.id).values(link_version=Order.link_version + 1))
    audit.record(translatable("revoked the links of"), "orders", order.number)
    db.session.commit()


def record_download(visit: Visit, file: OfferedFile) -> None:
    order, now = visit.order or visit.link, clock.now()
    key = {"external_id": order.external_id, "source_id": order.source_id, "sha256": file.sha256}
    first = upsert(Download).values(
        **key,
        store_id=visit.store.id,
        file_name=file.file_name,
        revision=file.revision,
        first_at=now,
        last_at=now,
        times=1,
    )
    again = first.on_conflict_do_update(index_elements=list(key), set_={"last_at": now, "times": Download.times + 1})
    if db.session.scalar(again.returning(Download.times)) == 1:
        add_counts([Count(visit.link.rule_id, Figure.DOWNLOADED, now)])
    db.session.commit()
