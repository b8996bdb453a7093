"""Works out which revised files a buyer needs: one for each document and language of which they hold an old copy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

from pm.documents.library import current_library
from pm.documents.models import Document, Revision
from pm.mailings.buyers import Buyer
from pm.mailings.history import History
from pm.orders.items import Item, RevisedFile
from pm.rendering.languages import DocumentLanguages
from pm.rules.documents import ItemDocuments
from pm.rules.models import Rule
from pm.stores.models import Store


def outdated_items(rule: Rule, only: str | None, buyer: Buyer, store: Store, history: History) -> list[Item]:
    """Returns the items that need a revised file, each with those files. `only` is a document's code."""
    library, chosen = current_library(), ItemDocuments(rule, buyer.items)
    positions: dict[int, list[int]] = defaultdict(list)
    for position, item in enumerate(buyer.items):
        for document in chosen.of(item, *rule.document_kinds):
            if only in (None, document.code):
                positions[document.id].append(position)
    revised: dict[int, list[RevisedFile]] = defaultdict(list)
    for document_id, found in positions.items():
        order_ids = {buyer.items[position]["order_id"] for position in found}
        wishes = [DocumentLanguages.of(rule, order, store) for order in buyer.orders if order.id in order_ids]
        document = library.documents[document_id]
        for locale in dict.fromkeys(_outdated_locales(document, buyer, order_ids, wishes, history)):
            file = _file_for(document, locale, wishes[0])
            for position in found:
                revised[position].append(
                    {"document_id": document_id, "locale": locale, "sha256": file.sha256 if file else None}
                )
    return [{**buyer.items[position], "revised": files} for position, files in sorted(revised.items())]


def not_on_their_way(items: Sequence[Item], rule: Rule, store: Store, pending: Sequence[Any]) -> list[Item]:
    """Leaves out the files that one of the rule's Pending emails will bring."""
    coming = {file for email in pending for file in _files_of(email, rule, store)}
    # An order's own email would be cancelled as a repeat if the mailing covered that order first.
    waiting = {email.order_id for email in pending if not email.bulk}
    return [
        {**item, "revised": files}
        for item in items
        if item["order_id"] not in waiting
        and (files := [each for each in item["revised"] if (each["document_id"], each["sha256"]) not in coming])
    ]


def _files_of(email: Any, rule: Rule, store: Store) -> Iterator[tuple[int, str | None]]:
    documents, languages = current_library().documents, DocumentLanguages.of(rule, email, store)
    chosen = ItemDocuments(rule, email.items)
    for item in email.items:
        revised = [(each["document_id"], languages.only(each["locale"])) for each in item.get("revised", ())]
        for id, wanted in revised or [(each.id, languages) for each in chosen.of(item, *rule.document_kinds)]:
            files = wanted.files_of(documents[id]) if id in documents else []
            yield from ((id, file.sha256 if file else None) for file in files or (None,))


def _file_for(document: Document, locale: str, languages: DocumentLanguages) -> Revision | None:
    return next(iter(languages.only(locale).files_of(document)), None)


def _outdated_locales(
    document: Document, buyer: Buyer, order_ids: set[int], wishes: list[DocumentLanguages], history: History
) -> Iterator[str]:
    """Yields the locale to look up for each copy of theirs that has been replaced or withdrawn."""
    current, order_locales = document.current_files(), [locale for each in wishes for locale in each.wanted]
    languages = {revision.id: revision.locale for revision in document.revisions}
    proofs = sorted(history.proofs_of(buyer, document.code), key=attrgetter("sent_at"))
    last_copies = {languages.get(proof.revision_id): proof for proof in proofs}
    # An email that may have been delivered left no proof, but its time tells which revision it carried.
    doubted_at = history.last_unproven_receipt(buyer, order_ids)
    if doubted_at and (not proofs or doubted_at > proofs[-1].sent_at):
        for file in wishes[0].files_of(document):
            if doubted_at >= file.created_at:
                last_copies = {key: each for key, each in last_copies.items() if key in current and key != file.locale}
            elif file.number > 1:
                yield file.locale
    for language, proof in last_copies.items():
        # By its language: another language may still hold the same bytes.
        if proof.sha256 in {file.sha256 for file in current.values() if language in (None, file.locale)}:
            continue
        if language is not None and language in current:
            locale = language
        else:
            locale = next((each for each in order_locales if each.startswith(language or "")), language or "")
        due = _file_for(document, locale, wishes[0])
        if not due or due.sha256 not in {each.sha256 for each in last_copies.values() if each.sent_at >= proof.sent_at}:
            yield locale
