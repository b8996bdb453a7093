from datetime import datetime

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.cache import Cached
from pm.extensions.database import Model
from pm.extensions.reason import Reason


class DatabaseIdentity(Model):
    """One row, by which the database tells whether it is still the original."""

    __tablename__ = "database_identity"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str]  # of the installation's send counter
    identity: Mapped[str]  # PostgreSQL's ids of the cluster, the database and this table; empty on SQLite
    sends: Mapped[int] = mapped_column(BigInteger)  # rises with each commit that marks a hand-off
    paused_at: Mapped[datetime | None]
    sign: Mapped[Reason | None]  # the evidence of the restore


class Restore(Cached, Model):
    """Records a restore, and until when the original database may have gone on sending."""

    __tablename__ = "restores"
    cache_name = "stores"

    id: Mapped[int] = mapped_column(primary_key=True)
    until: Mapped[datetime]
