from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, LargeBinary, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pm import clock
from pm.extensions.audited import UNAUDITED, Audited
from pm.extensions.cache import Cached
from pm.extensions.database import IDS_NEVER_REUSED, Model
from pm.extensions.reason import Reason

REFERS_TO_PDF = {"refers_to_pdf": True}  # a PDF stays while any column with this info names it


class Pdf(Model):
    __tablename__ = "pdfs"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int]
    stored_at: Mapped[datetime] = mapped_column(default=clock.now)
    uploaded_as: Mapped[str | None]  # its name, if it came through the API, where entries give only its hash


class PdfPiece(Model):
    __tablename__ = "pdf_pieces"

    sha256: Mapped[str] = mapped_column(ForeignKey("pdfs.sha256", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(LargeBinary)


class PdfFile:
    """The columns of a row that gives a stored PDF a file name."""

    file_name: Mapped[str]
    size: Mapped[int]
    sha256: Mapped[str] = mapped_column(ForeignKey("pdfs.sha256"), index=True, info=REFERS_TO_PDF)


class Document(Audited, Cached, Model):
    __tablename__ = "documents"
    __table_args__ = IDS_NEVER_REUSED
    cache_name = "documents"

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    title: Mapped[str]
    kind: Mapped[str]
    skus: Mapped[str]
    when: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, server_default="[]")  # see `stores.when`

    revisions: Mapped[list["Revision"]] = relationship(
        back_populates="document", cascade="all, delete-orphan", order_by="Revision.id"
    )

    def current_files(self) -> dict[str, "Revision"]:
        return {revision.locale: revision for revision in self.revisions if revision.current}


class Revision(PdfFile, Audited, Cached, Model):
    """One state of a document's file in one language."""

    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("document_id", "locale", "number"), IDS_NEVER_REUSED)
    cache_name = "documents"
    audit_label = "file_name"

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    document_id: Mapped[int] = mapped_column(ForeignKey("documents.id", ondelete="CASCADE"))
    locale: Mapped[str]  # '' for the file without a language
    number: Mapped[int]  # from 1, for each language
    version: Mapped[str | None]  # the supplier's own label
    current: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[datetime] = mapped_column(default=clock.now, info=UNAUDITED)
    retired_by_import: Mapped[bool] = mapped_column(default=False, info=UNAUDITED)  # and not in the admin

    document: Mapped[Document] = relationship(back_populates="revisions")


class DeletedDocument(Cached, Model):
    """A new document with this code numbers its revisions on from here, so that proof never has two files as one."""

    __tablename__ = "deleted_documents"
    cache_name = "documents"

    code: Mapped[str] = mapped_column(primary_key=True)
    last_revision: Mapped[int]


class Upload(Model):
    """A file of a bulk upload that its user has not saved yet."""

    __tablename__ = "document_uploads"
    __table_args__ = (UniqueConstraint("user_id", "file_name", "sha256"), IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    file_name: Mapped[str]
    size: Mapped[int]
    sha256: Mapped[str] = mapped_column(index=True, info=REFERS_TO_PDF)  # '' for a file that was refused
    refusal: Mapped[str | None]
    kind: Mapped[str]
    sku: Mapped[str]
    locale: Mapped[str]
    doubt: Mapped[Reason | None]  # why the name may have been misread
    corrected: Mapped[bool] = mapped_column(default=False)
    insisted: Mapped[bool] = mapped_column(default=False)  # it is to be sent although it is outdated
    uploaded_at: Mapped[datetime] = mapped_column(default=clock.now)
