"""The secret that relays send with their delivery reports: PM_FEEDBACK_SECRET, else the one made in the admin."""

import hmac

from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session, mapped_column

from pm.environment import environment
from pm.extensions.audited import SECRET
from pm.extensions.cache import Cached, cached
from pm.extensions.database import Model
from pm.extensions.encryption import fingerprint


class ReportSecret(Cached, Model):
    """At most one row. The secret itself is not stored."""

    __tablename__ = "report_secret"
    cache_name = "stores"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, default=1)
    fingerprint: Mapped[str] = mapped_column(info=SECRET)


def has_report_secret() -> bool:
    return _fingerprint() is not None


def is_report_secret(given: str) -> bool:
    return hmac.compare_digest(fingerprint(given), _fingerprint() or "")


def _fingerprint() -> str | None:
    return fingerprint(secret) if (secret := environment().feedback_secret) else _saved()


@cached("stores")
def _saved(session: Session) -> str | None:
    return session.scalar(select(ReportSecret.fingerprint))
