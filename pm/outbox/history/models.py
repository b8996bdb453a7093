"""What outlives the log: who has received what, the proof of that, and the totals of pruned emails."""

from datetime import datetime

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from pm.documents.models import REFERS_TO_PDF
from pm.extensions.database import BigId, KeyText, Model, partial_index
from pm.extensions.marks import blank, personal, without_detail
from pm.outbox.models import Delivery


class LedgerEntry(Model):
    """Records that a rule has covered an order. It outlives pruning and erasing, and holds no address."""

    __tablename__ = "ledger"
    __table_args__ = (partial_index("ix_ledger_received", "buyer_key", "rule_id", where="received_at IS NOT NULL"),)

    source_id: Mapped[int] = mapped_column(primary_key=True)
    external_id: Mapped[str] = mapped_column(primary_key=True)
    rule_id: Mapped[int] = mapped_column(primary_key=True)
    store_id: Mapped[int]
    buyer_key: Mapped[str]
    # Attempts that reached the buyer, or may have. A count, since a late refusal takes its doubt back.
    receipts: Mapped[int] = mapped_column(default=0)
    received_at: Mapped[datetime | None]  # the latest; None while there is no receipt
    inherited: Mapped[bool] = mapped_column(default=False)  # from the order that this one replaces


class Proof(Model):
    """Records that the mail server accepted a PDF, its link, or an email without one, for the buyer of an order."""

    __tablename__ = "proofs"
    __table_args__ = (partial_index("ix_proofs_document", "document", "id", where="document IS NOT NULL"),)

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    email_id: Mapped[int] = mapped_column(BigId)
    rule_id: Mapped[int]
    rule_name: Mapped[str]
    mailing_id: Mapped[int | None]
    store_id: Mapped[int]
    source_id: Mapped[int]
    external_id: Mapped[str]
    order_number: Mapped[str]
    number_key: Mapped[str] = mapped_column(KeyText, index=True)
    recipient: Mapped[str] = mapped_column(info=personal(blank))
    recipient_key: Mapped[str] = mapped_column(KeyText, index=True, info=personal(blank, exported=False))
    document: Mapped[str | None]  # its code; None for a rule's own PDF
    document_title: Mapped[str | None]  # as it was when the file was sent
    revision_id: Mapped[int | None]
    revision: Mapped[int | None]
    version: Mapped[str | None]  # the supplier's label
    linked: Mapped[bool | None]  # the email had a link in place of the file
    file_name: Mapped[str | None]  # None for an email without a PDF
    sha256: Mapped[str | None] = mapped_column(index=True, info=REFERS_TO_PDF)
    sent_at: Mapped[datetime] = mapped_column(index=True)
    reply: Mapped[str] = mapped_column(info=personal(without_detail))
    delivery: Mapped[str | None]  # of the attempt that it proves
    delivery_reply: Mapped[str | None] = mapped_column(info=personal(without_detail))


PROOF_STANDS = Proof.delivery.is_distinct_from(Delivery.BOUNCED.value)


class Download(Model):
    """A file was fetched through an order's personal link. It says nothing of by whom, so erasure leaves it."""

    __tablename__ = "downloads"
    __table_args__ = (UniqueConstraint("external_id", "source_id", "sha256"),)

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    store_id: Mapped[int]
    source_id: Mapped[int]
    external_id: Mapped[str]
    file_name: Mapped[str]
    revision: Mapped[int | None]
    sha256: Mapped[str] = mapped_column(index=True, info=REFERS_TO_PDF)
    first_at: Mapped[datetime]
    last_at: Mapped[datetime]
    times: Mapped[int]


class PrunedTotal(Model):
    """What pruning deleted of one quarter of an hour. In every time zone, a day is made of whole quarters."""

    __tablename__ = "pruned_totals"

    start: Mapped[datetime] = mapped_column(primary_key=True)
    accepted: Mapped[int]
    failed: Mapped[int]
