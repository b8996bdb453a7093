"""Changes the address at which a source's shop is polled. Another shop's ids must not meet the old shop's orders."""

from urllib.parse import urlsplit

from sqlalchemy import exists, inspect, select

from pm.extensions.database import db
from pm.orders.models import Order
from pm.stores.models import Source

_OF_THE_OLD_SHOP = ("encrypted_credentials", "encrypted_package_secret", "package_fingerprint")


def may_be_another_shop(source: Source, url: str | None) -> bool:
    """Whether the user must say if the address is the same shop's. Without orders, it makes no difference."""
    if not (url and source.api_url) or _place(url) == _place(source.api_url):
        return False
    return bool(db.session.scalar(select(exists().where(Order.source_id == source.id))))


def start_afresh(source: Source) -> Source:
    """Replaces the source by a copy that is connected now, and has no orders and no polling state.

    The old orders stay, like those of a deleted source. The code and the secrets are kept, so hooks go on working.
    The old shop's package is disconnected, since it would go on sending.
    """
    kept = {name: getattr(source, name) for name in set(inspect(Source).columns.keys()) - {"id", "connected_at"}}
    db.session.delete(source)
    db.session.flush()
    db.session.add(copy := Source(**kept | dict.fromkeys(_OF_THE_OLD_SHOP)))
    db.session.flush()
    return copy


def _place(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.netloc.lower(), parts.path.rstrip("/")
