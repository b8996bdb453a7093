"""Which PDFs an email carries: the rule's own, and the matched items' documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pm.documents.library import current_library
from pm.documents.models import Document, PdfFile, Revision
from pm.documents.pdfs import MAX_PDF_BYTES, MEGABYTE
from pm.matching.candidates import Candidate, Line, candidates
from pm.matching.index import PatternIndex
from pm.matching.patterns import read_patterns
from pm.orders.items import Item, matched_items
from pm.orders.lines import lines_of
from pm.orders.models import EventType
from pm.outbox import reasons
from pm.rules.models import Rule
from pm.rules.ruleset import RuleSet


class CannotAttach(Exception):
    """The email must not go without its files. The text is the reason."""


@dataclass
class AttachedFile:
    file: PdfFile
    document: Document | None = None
    order_ids: set[int] = field(default_factory=set)  # the orders whose items it belongs to

    @property
    def revision(self) -> Revision | None:
        return self.file if isinstance(self.file, Revision) else None


def files_to_attach(rule: Rule, items: Sequence[Item], locale: str) -> list[AttachedFile]:
    order_ids = {item["order_id"] for item in items}
    attached_files = [AttachedFile(attachment, order_ids=order_ids) for attachment in rule.attachments]
    if rule.document_kinds:
        attached_files += _documents(rule, items, locale)
    if (size := sum(file.size for file in distinct_files(attached_files))) > MAX_PDF_BYTES:
        skus = ", ".join(dict.fromkeys(item["sku"] or item["name"] for item in items))
        raise CannotAttach(reasons.explained(reasons.TOO_LARGE, f"{size / MEGABYTE:.1f} MB; {skus} ({locale})"))
    return attached_files


def distinct_files(attached_files: Sequence[AttachedFile]) -> list[PdfFile]:
    """Two documents may hold the same file, which then goes once."""
    files: dict[str, PdfFile] = {}
    for attached_file in attached_files:
        files.setdefault(attached_file.file.sha256, attached_file.file)
    return list(files.values())


def _documents(rule: Rule, items: Sequence[Item], locale: str) -> list[AttachedFile]:
    library = current_library()
    found: dict[int, AttachedFile] = {}
    missing: dict[str, None] = {}
    for item in items:
        for kind in rule.document_kinds:
            files = [(each, library.file_of(each, locale)) for each in library.documents_for(item["skus"], kind)]
            complete = files and all(file for _, file in files)
            for name in _parts_without_document(rule, item, kind) if complete else [item["sku"] or item["name"]]:
                missing[f"{name} ({kind}, {locale})"] = None
            for document, file in files:
                if file:
                    found.setdefault(file.id, AttachedFile(file, document)).order_ids.add(item["order_id"])
    if missing:
        raise CannotAttach(reasons.explained(reasons.DOCUMENT_MISSING, "; ".join(missing)))
    return list(found.values())


def _parts_without_document(rule: Rule, item: Item, kind: str) -> list[str]:
    """A part that the rule would match if it were sold alone needs a document: its own, or the bundle's."""
    if len(item["skus"]) == 1:
        return []
    library, matches = current_library(), _patterns(rule.skus).find

    def need_one(skus: Sequence[str]) -> bool:
        return any(map(matches, skus)) and not library.documents_for([*skus, item["sku"] or ""], kind)

    # The snapshot does not say which SKUs belong together, so the few doubtful items look at their order.
    if not any(need_one([sku]) for sku in item["skus"] if sku != item["sku"]):
        return []
    lines = candidates(lines_of([item["order_id"]])[item["order_id"]])
    return [
        part.line.sku or part.line.name
        for bundle in lines
        if bundle.line.id == item["line_id"] and not library.documents_for([bundle.line.parent_sku or ""], kind)
        for part in bundle.children
        if need_one(_skus_of(part))
    ]


def _skus_of(part: Candidate) -> list[str]:
    return [sku for member in part.family() for sku in (member.line.sku, member.line.parent_sku) if sku]


@lru_cache(maxsize=16)
def _patterns(skus: str) -> PatternIndex[int]:
    return PatternIndex([(0, read_patterns(skus).patterns)])


def items_needing_documents(
    rule: Rule, order_id: int, lines: Sequence[Line], items: Sequence[Item], matcher: RuleSet | None = None
) -> Sequence[Item]:
    """Whose documents an order's email carries. A later shipment sends nothing, so the first carries them all."""
    if rule.document_kinds and rule.trigger == EventType.SHIPPED:
        return [*items, *matched_items(order_id, (matcher or RuleSet([rule])).purchases(lines))]
    return items
