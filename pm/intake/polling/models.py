from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import Model
from pm.extensions.reason import Reason
from pm.intake import reasons

FAILED_POLLS = 3  # in a row make a source failing, since a shop's every deployment fails one or two


class Purpose(StrEnum):
    CHANGES = "changes"
    HISTORY = "history"
    PRODUCTS = "products"


class Poll(Model):
    __tablename__ = "polls"

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True)
    purpose: Mapped[str] = mapped_column(primary_key=True)
    cursor: Mapped[dict[str, Any]] = mapped_column(default=dict)
    due_at: Mapped[datetime | None]  # None once the history is loaded
    finished_at: Mapped[datetime | None]  # of the last whole round
    loaded: Mapped[int] = mapped_column(default=0)  # past orders
    failures: Mapped[int] = mapped_column(default=0)  # in a row
    error: Mapped[Reason | None]
    disabled_webhooks: Mapped[str | None]  # their topics, as WooCommerce listed them in the last round

    @property
    def is_only_throttled(self) -> bool:
        return bool(self.error and self.error.is_a(reasons.THROTTLED)) and self.failures < FAILED_POLLS
