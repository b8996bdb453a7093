"""Finds the documents that belong to a product, from this process's cache."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from pm.documents.models import Document, Revision
from pm.extensions.cache import cached
from pm.extensions.language import for_locale
from pm.matching.anchors import AnchorIndex
from pm.matching.candidates import Line, skus_of
from pm.matching.facts import OrderFacts
from pm.matching.fields import Field, Subject
from pm.matching.index import PatternIndex
from pm.matching.matcher import Conditions
from pm.matching.patterns import fold, read_patterns
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store

_NO_ORDER = OrderFacts(0, None, [])  # a document's conditions ask only about the item


class Library:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = {document.id: document for document in documents}
        self._files = {document.id: document.current_files() for document in documents}
        self.patterns = {document.id: read_patterns(document.skus).patterns for document in documents}
        self._by_sku_alone = {each.id: self.patterns[each.id] for each in documents if not each.when}
        self._ids_for = lru_cache(maxsize=4096)(PatternIndex(self._by_sku_alone.items()).find)
        self._conditional = [(each, Conditions.on_items(each.skus, each.when).tree) for each in documents if each.when]
        self._anchors = AnchorIndex([tree for _document, tree in self._conditional])
        self._conditional_kinds = {document.kind for document, _tree in self._conditional}

    @cached_property
    def revisions(self) -> dict[int, Revision]:
        return {revision.id: revision for document in self.documents.values() for revision in document.revisions}

    @cached_property
    def kinds(self) -> list[str]:
        return sorted({document.kind for document in self.documents.values()})

    @cached_property
    def locales(self) -> set[str]:
        return {locale for files in self._files.values() for locale in files if locale}

    @cached_property
    def by_exact_sku(self) -> dict[str, list[Document]]:
        """The documents without conditions, keyed by each of their patterns after `fold`."""
        documents = defaultdict(list)
        for id, patterns in self._by_sku_alone.items():
            for pattern in patterns:
                documents[fold(pattern)].append(self.documents[id])
        return dict(documents)

    @cached_property
    def fields(self) -> list[Field]:
        """What the documents' conditions ask for."""
        return [clause.field for _document, tree in self._conditional for clause in tree.clauses()]

    def has_conditions(self, kinds: Iterable[str]) -> bool:
        return not self._conditional_kinds.isdisjoint(kinds)

    def documents_for(self, skus: Collection[str], kind: str, lines: Iterable[Line] = ()) -> list[Document]:
        """The documents of one purchase. One that has conditions needs a line among `lines` that meets them."""
        ids = {id for sku in skus for id in self._ids_for(sku)}
        for line in lines if kind in self._conditional_kinds else ():
            subject = Subject(_NO_ORDER, line, match_children=line.parent_sku in skus)
            found = (self._conditional[position] for position in self._anchors.find(subject))
            ids.update(document.id for document, tree in found if tree.holds(subject))
        return [self.documents[id] for id in sorted(ids) if self.documents[id].kind == kind]

    def all_for(self, lines: Sequence[Line]) -> list[Document]:
        """Those of every kind, for these lines as one purchase."""
        return [document for kind in self.kinds for document in self.documents_for(skus_of(lines), kind, lines)]

    def file_of(self, document: Document, locale: str, store: Store) -> Revision | None:
        """The current revision for the locale. Of other regions only the store's will do, since laws differ."""
        return for_locale(self._files[document.id], locale, store.locale, any_region=False)


@cached("documents")
def current_library(session: Session) -> Library:
    return Library(session.scalars(select(Document).options(selectinload(Document.revisions))).all())


def locales_in_use() -> list[str]:
    """The stores' languages, and the locales of the library's files."""
    return sorted({store.locale.partition("_")[0] for store in stores_by_id().values()} | current_library().locales)
