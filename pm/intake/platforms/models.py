from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import Model


class CatalogueSku(Model):
    __tablename__ = "catalogue_skus"

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True)
    product_id: Mapped[str] = mapped_column(primary_key=True)
    sku: Mapped[str | None]  # None where the shop has deleted the product
    fetched_at: Mapped[datetime]
