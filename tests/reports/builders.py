from pm.extensions.database import db
from pm.orders.loading import load_orders
from pm.orders.schema import OrderSnapshot
from pm.stores.lookup import sources_by_code, store_id_for
from tests.support.builders import make_source


def load(*orders):
    """Stores them as past orders."""
    source = sources_by_code().get("shop") or make_source()
    views = map(OrderSnapshot.model_validate, orders)
    load_orders(source.id, [(view, store_id_for(source, view.store), None) for view in views])
    db.session.commit()
