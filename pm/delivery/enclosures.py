"""Which PDFs an email carries: the rule's own, and the matched items' documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pm.content.library import library
from pm.content.models import Document, PdfFile, Revision
from pm.content.pdfs import MAX_PDF_BYTES, MEGABYTE
from pm.orders.items import Item
from pm.outbox import reasons
from pm.rules.models import Rule


class CannotEnclose(Exception):
    """The email must not go without its files. The text is the reason."""


@dataclass
class Enclosure:
    file: PdfFile
    document: Document | None = None
    order_ids: set[int] = field(default_factory=set)  # the orders whose items it belongs to

    @property
    def revision(self) -> Revision | None:
        return self.file if isinstance(self.file, Revision) else None


def enclosures_for(rule: Rule, items: Sequence[Item], locale: str) -> list[Enclosure]:
    order_ids = {item["order_id"] for item in items}
    enclosures = [Enclosure(attachment, order_ids=order_ids) for attachment in rule.attachments]
    if rule.document_kinds:
        enclosures += _documents(rule.document_kinds, items, locale)
    if (size := sum(file.size for file in distinct_files(enclosures))) > MAX_PDF_BYTES:
        skus = ", ".join(dict.fromkeys(item["sku"] or item["name"] for item in items))
        raise CannotEnclose(reasons.explained(reasons.TOO_LARGE, f"{size / MEGABYTE:.1f} MB; {skus} ({locale})"))
    return enclosures


def distinct_files(enclosures: Sequence[Enclosure]) -> list[PdfFile]:
    """Two documents may hold the same file, which then goes once."""
    files: dict[str, PdfFile] = {}
    for enclosure in enclosures:
        files.setdefault(enclosure.file.sha256, enclosure.file)
    return list(files.values())


def _documents(kinds: Sequence[str], items: Sequence[Item], locale: str) -> list[Enclosure]:
    shelf = library()
    found: dict[int, Enclosure] = {}
    missing: dict[str, None] = {}
    for item in items:
        for kind in kinds:
            files = [(each, shelf.file_of(each, locale)) for each in shelf.documents_for(item["skus"], kind)]
            if not files or not all(file for _, file in files):
                missing[f"{item['sku'] or item['name']} ({kind}, {locale})"] = None
            for document, file in files:
                if file:
                    found.setdefault(file.id, Enclosure(file, document)).order_ids.add(item["order_id"])
    if missing:
        raise CannotEnclose(reasons.explained(reasons.DOCUMENT_MISSING, "; ".join(missing)))
    return list(found.values())
