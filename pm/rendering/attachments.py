"""Which PDFs an email carries: the rule's own, and the matched items' documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pm.documents.library import current_library
from pm.documents.models import Document, PdfFile, Revision
from pm.documents.pdfs import MAX_PDF_BYTES, MEGABYTE
from pm.extensions.reason import ReasonError
from pm.matching.candidates import Candidate
from pm.matching.facts import OrderFacts
from pm.orders.facts import load_facts
from pm.orders.items import Item, matched_items
from pm.orders.models import EventType
from pm.outbox import reasons
from pm.outbox.marketplaces import may_carry_links
from pm.outbox.protocol.holds import Holds
from pm.rendering.languages import Addressed, DocumentLanguages
from pm.rules.documents import ItemDocuments
from pm.rules.models import Files, Rule
from pm.stores.models import Store


class CannotAttach(ReasonError):
    """The email must not go without its files."""


@dataclass
class AttachedFile:
    file: PdfFile
    document: Document | None = None
    order_ids: set[int] = field(default_factory=set)  # the orders whose items it belongs to
    in_place_of: str | None = None  # the wanted languages, if this is the fallback
    linked: bool = False  # the email has a link in its place

    @property
    def revision(self) -> Revision | None:
        return self.file if isinstance(self.file, Revision) else None


def files_to_attach(
    rule: Rule, items: Sequence[Item], order: Addressed, store: Store, may_link: bool = True
) -> list[AttachedFile]:
    order_ids, languages = {item["order_id"] for item in items}, DocumentLanguages.of(rule, order, store)
    attached_files = [AttachedFile(attachment, order_ids=order_ids) for attachment in rule.attachments]
    if any("revised" in item for item in items):
        attached_files += _revised_documents(items, languages)
    elif rule.document_kinds:
        attached_files += _documents(rule, items, languages)
    if may_link and rule.files != Files.ATTACHED:
        attached_files = fitted(attached_files, 0 if rule.files == Files.LINKS else MAX_PDF_BYTES)
    if (size := attached_bytes(attached_files)) > MAX_PDF_BYTES:
        skus = ", ".join(dict.fromkeys(item["sku"] or item["name"] for item in items))
        facts = f"{size / MEGABYTE:.1f} MB; {skus} ({languages})"
        detail = facts if rule.files == Files.ATTACHED else reasons.CANNOT_LINK.with_detail(facts)
        raise CannotAttach(reasons.TOO_LARGE.with_detail(detail))
    return attached_files


def may_link_files(rule: Rule, store: Store, address: str, holds: Holds) -> bool:
    wants_to = rule.files != Files.ATTACHED
    return wants_to and may_carry_links(address) and holds.links_will_work(rule.id, store.id)


def fitted(attached_files: Sequence[AttachedFile], room: int) -> list[AttachedFile]:
    """Links the documents that do not fit into so many bytes beside the rule's own PDFs, the largest first."""
    kept = {each.file.sha256: each.file.size for each in attached_files if not each.document}
    for file in sorted(distinct_files(attached_files), key=lambda file: file.size):
        if sum(kept.values()) + file.size <= room:
            kept[file.sha256] = file.size
    return [each if each.file.sha256 in kept else replace(each, linked=True) for each in attached_files]


def attached_bytes(attached_files: Sequence[AttachedFile]) -> int:
    return sum(file.size for file in distinct_files(attached_files))


def distinct_files(attached_files: Sequence[AttachedFile]) -> list[PdfFile]:
    """Those that are not linked. Two documents may hold the same file, which is then attached once."""
    files: dict[str, PdfFile] = {}
    for attached_file in attached_files:
        if not attached_file.linked:
            files.setdefault(attached_file.file.sha256, attached_file.file)
    return list(files.values())


def _documents(rule: Rule, items: Sequence[Item], languages: DocumentLanguages) -> list[AttachedFile]:
    chosen = ItemDocuments(rule, items)
    found: dict[int, AttachedFile] = {}
    missing: dict[str, None] = {}
    for item in items:
        for kind in rule.document_kinds:
            documents = chosen.of(item, kind)
            complete = documents and all(_add_files(found, each, item, languages) for each in documents)
            for name in _parts_without_document(rule, item, kind) if complete else [item["sku"] or item["name"]]:
                missing[f"{name} ({kind}, {languages})"] = None
    if missing:
        raise CannotAttach(reasons.DOCUMENT_MISSING.with_detail("; ".join(missing)))
    return list(found.values())


def _revised_documents(items: Sequence[Item], languages: DocumentLanguages) -> list[AttachedFile]:
    library = current_library()
    found: dict[int, AttachedFile] = {}
    for item in items:
        for revised in item.get("revised", ()):
            document = library.documents.get(revised["document_id"])
            if not document or not _add_files(found, document, item, languages.only(revised["locale"])):
                wanted = ", ".join(filter(None, (document.kind if document else "", revised["locale"])))
                raise CannotAttach(reasons.DOCUMENT_MISSING.with_detail(f"{item['sku'] or item['name']} ({wanted})"))
    return list(found.values())


def _add_files(found: dict[int, AttachedFile], document: Document, item: Item, languages: DocumentLanguages) -> bool:
    """Returns whether the document has any in these languages."""
    files, in_place_of = languages.files_of(document), str(languages) if languages.falls_back(document) else None
    for file in files:
        attached = found.setdefault(file.id, AttachedFile(file, document, in_place_of=in_place_of))
        attached.order_ids.add(item["order_id"])
    return bool(files)


def _parts_without_document(rule: Rule, item: Item, kind: str) -> list[str]:
    """A part that the rule would match if it were sold alone needs a document: its own, or the bundle's."""
    if len(item["skus"]) == 1:
        return []
    library, conditions = current_library(), rule.conditions.unscoped()

    def has_none(skus: Sequence[str], *purchased: Candidate) -> bool:
        return not library.documents_for([*skus, item["sku"] or ""], kind, [each.line for each in purchased])

    def is_covered_alone(part: Candidate, facts: OrderFacts) -> bool:
        return bool(conditions.check(replace(facts, lines=[each.line for each in part.family()])).matches)

    # An item does not say which of its SKUs belong together, so an item that may lack a document loads its order.
    if not any(conditions.skus.fits(sku) and has_none([sku]) for sku in item["skus"] if sku != item["sku"]):
        return []
    return [
        part.line.sku or part.line.name
        for _order, facts in load_facts([item["order_id"]])
        for bundle in facts.candidates
        if bundle.line.id == item["line_id"] and has_none([bundle.line.parent_sku or ""], bundle)
        for part in bundle.children
        if has_none(part.family_skus(), *part.family()) and is_covered_alone(part, facts)
    ]


def encloses_for_all_lines(rule: Rule) -> bool:
    """Later shipments send no documents, so the first carries all."""
    return bool(rule.document_kinds) and rule.trigger == EventType.SHIPPED


def items_needing_documents(rule: Rule, order_id: int, facts: OrderFacts, items: Sequence[Item]) -> Sequence[Item]:
    """The items whose documents an order's email carries."""
    if encloses_for_all_lines(rule):
        return [*items, *matched_items(order_id, rule.conditions.unscoped().check(facts).matches)]
    return items
