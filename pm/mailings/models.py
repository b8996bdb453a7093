from sqlalchemy.orm import Mapped, mapped_column

from pm.extensions.database import BigId, Model
from pm.extensions.reason import Reason


class MailingBuyer(Model):
    """One buyer that a mailing counted, with what it does about them. It holds no name and no address."""

    __tablename__ = "mailing_buyers"

    mailing_id: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # from 1, without gaps
    order_id: Mapped[int] = mapped_column(BigId, index=True)  # the order may be pruned; its id is never reused
    order_ids: Mapped[list[int]]  # all of the buyer's orders that the mailing covers
    decision: Mapped[str]
    reason: Mapped[Reason | None]  # why they cannot be mailed, without detail
