"""Finds the documents that belong to a SKU, from this process's cache."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from pm.content.models import Document, Revision
from pm.extensions.cache import cached
from pm.extensions.language import for_locale
from pm.matching.index import PatternIndex
from pm.matching.patterns import read_patterns


class Library:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = {document.id: document for document in documents}
        self._files = {document.id: document.current_files() for document in documents}
        self._index = PatternIndex((document.id, read_patterns(document.skus).patterns) for document in documents)

    def documents_for(self, skus: Iterable[str], kind: str) -> list[Document]:
        ids = sorted({id for sku in skus for id in self._index.find(sku)})
        return [self.documents[id] for id in ids if self.documents[id].kind == kind]

    def file_of(self, document: Document, locale: str) -> Revision | None:
        """The current revision in the locale, else its language, else the one without a language."""
        return for_locale(self._files[document.id], locale)


@cached("documents")
def library(session: Session) -> Library:
    return Library(session.scalars(select(Document).options(selectinload(Document.revisions))).all())
