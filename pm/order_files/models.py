from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, LargeBinary
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.extensions.database import IDS_NEVER_REUSED, Model
from pm.extensions.marks import personal
from pm.stores.models import Source


class LoadState(StrEnum):
    UPLOADING = "uploading"
    CHECKING = "checking"
    REFUSED = "refused"
    READY = "ready"
    LOADING = "loading"
    DONE = "done"
    DISCARDED = "discarded"


class Load(Model):
    """An uploaded file of past orders."""

    __tablename__ = "loads"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"))
    file_name: Mapped[str]
    size: Mapped[int] = mapped_column(default=0)
    date_order: Mapped[str | None]
    # As the admin chose.
    columns: Mapped[dict[str, str] | None] = mapped_column(JSON(none_as_null=True), info=personal(exported=False))
    state: Mapped[str] = mapped_column(default=LoadState.UPLOADING)
    findings: Mapped[dict[str, Any] | None] = mapped_column(info=personal(exported=False))  # until loading starts
    percent: Mapped[int] = mapped_column(default=0)  # of checking, then of loading
    cursor: Mapped[int] = mapped_column(default=0)  # the next batch
    orders: Mapped[int] = mapped_column(default=0)
    orders_new: Mapped[int] = mapped_column(default=0)
    orders_held: Mapped[int] = mapped_column(default=0)  # those that were already stored
    held_numbers: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))  # the first of those
    created_at: Mapped[datetime] = mapped_column(default=clock.now)
    due_at: Mapped[datetime | None] = mapped_column(index=True)  # the next step, or the expiry if it waits

    source: Mapped[Source] = relationship()


class LoadPart(Model):
    """A piece of the file or a batch of its orders, compressed. They are rows because hosts share no disk."""

    __tablename__ = "load_parts"

    load_id: Mapped[int] = mapped_column(ForeignKey("loads.id", ondelete="CASCADE"), primary_key=True)
    is_batch: Mapped[bool] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(LargeBinary, info=personal())
