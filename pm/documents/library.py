"""Finds the documents that belong to a SKU, from this process's cache."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from pm.documents.models import Document, Revision
from pm.extensions.cache import cached
from pm.extensions.language import for_locale
from pm.matching.index import PatternIndex
from pm.matching.patterns import fold, read_patterns
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store


class Library:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = {document.id: document for document in documents}
        self._files = {document.id: document.current_files() for document in documents}
        self.patterns = {document.id: read_patterns(document.skus).patterns for document in documents}
        self._ids_for = lru_cache(maxsize=4096)(PatternIndex(self.patterns.items()).find)

    @cached_property
    def kinds(self) -> list[str]:
        return sorted({document.kind for document in self.documents.values()})

    @cached_property
    def locales(self) -> set[str]:
        return {locale for files in self._files.values() for locale in files if locale}

    @cached_property
    def by_exact_sku(self) -> dict[str, list[Document]]:
        """The documents, keyed by each of their patterns after `fold`."""
        documents = defaultdict(list)
        for id, patterns in self.patterns.items():
            for pattern in patterns:
                documents[fold(pattern)].append(self.documents[id])
        return dict(documents)

    def documents_for(self, skus: Iterable[str], kind: str) -> list[Document]:
        ids = sorted({id for sku in skus for id in self._ids_for(sku)})
        return [self.documents[id] for id in ids if self.documents[id].kind == kind]

    def file_of(self, document: Document, locale: str, store: Store) -> Revision | None:
        """The current revision for the locale. Of other regions only the store's will do, since laws differ."""
        return for_locale(self._files[document.id], locale, store.locale, any_region=False)


@cached("documents")
def current_library(session: Session) -> Library:
    return Library(session.scalars(select(Document).options(selectinload(Document.revisions))).all())


def locales_in_use() -> list[str]:
    """The stores' languages, and the locales of the library's files."""
    return sorted({store.locale.partition("_")[0] for store in stores_by_id().values()} | current_library().locales)
