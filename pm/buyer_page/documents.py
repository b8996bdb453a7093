"""What a buyer's page lists: each document as it is today, and the files of it that they were sent."""

from dataclasses import dataclass, field
from datetime import date
from zoneinfo import ZoneInfo

from sqlalchemy import select

from pm.buyer_page.visits import Visit
from pm.documents.library import current_library
from pm.documents.models import Pdf, Revision
from pm.extensions.database import db
from pm.outbox.history.models import Proof
from pm.outbox.history.proof import for_order
from pm.rendering.order_documents import offered_revisions
from pm.rules.models import Attachment
from pm.rules.ruleset import rules_by_id


@dataclass
class OfferedFile:
    file_name: str
    size: int
    sha256: str
    revision: int | None = None
    version: str | None = None
    sent_on: date | None = None


@dataclass
class Entry:
    """One document in one language."""

    title: str
    locale: str = ""
    current: OfferedFile | None = None  # None if it was withdrawn
    earlier: list[OfferedFile] = field(default_factory=list)  # the newest first

    @property
    def files(self) -> list[OfferedFile]:
        return [self.current, *self.earlier] if self.current else self.earlier


def entries_of(visit: Visit) -> list[Entry]:
    rule, revisions = rules_by_id().get(visit.link.rule_id), current_library().revisions
    if visit.order:
        offered = offered_revisions(visit.order, visit.store, rule)
    else:
        named = (revisions[id] for id in visit.link.revision_ids if id in revisions)
        offered = list(filter(None, (_successor(each, visit) for each in named)))
    entries = {_key(file): _entry(file) for file in (*offered, *(rule.attachments if rule else ()))}
    if visit.order:
        sent = select(Proof, Pdf.size).join(Pdf, Pdf.sha256 == Proof.sha256).where(for_order(visit.order))
        for proof, size in db.session.execute(sent.order_by(Proof.id.desc())):
            entry = _entry_for(proof, entries, visit)
            file = next((each for each in entry.files if each.sha256 == proof.sha256), None)
            if not file:
                file = OfferedFile(proof.file_name or "", size, proof.sha256 or "", proof.revision, proof.version)
                if entry.current or proof.document:
                    entry.earlier.append(file)
                else:  # a rule's own PDF has no revisions
                    entry.current = file
            file.sent_on = file.sent_on or proof.sent_at.astimezone(ZoneInfo(visit.store.timezone)).date()
    return list(entries.values())


def find_file(visit: Visit, sha256: str) -> OfferedFile | None:
    return next((file for entry in entries_of(visit) for file in entry.files if file.sha256 == sha256), None)


def _entry_for(proof: Proof, entries: dict[object, Entry], visit: Visit) -> Entry:
    revision = current_library().revisions.get(proof.revision_id or 0)
    if revision and (current := _successor(revision, visit)):
        return entries.setdefault(_key(current), _entry(current))
    key = (proof.rule_id, proof.file_name) if not proof.document else proof.document
    return entries.setdefault(key, Entry(proof.document_title or proof.file_name or ""))


def _successor(revision: Revision, visit: Visit) -> Revision | None:
    """The file that is sent in its place today, which may be itself."""
    return current_library().file_of(
        current_library().documents[revision.document_id], revision.locale or visit.link.locale, visit.store
    )


def _key(file: Revision | Attachment) -> object:
    return file.id if isinstance(file, Revision) else (file.rule_id, file.file_name)


def _entry(file: Revision | Attachment) -> Entry:
    if isinstance(file, Revision):
        current = OfferedFile(file.file_name, file.size, file.sha256, file.number, file.version)
        return Entry(current_library().documents[file.document_id].title, file.locale, current)
    return Entry(file.file_name, current=OfferedFile(file.file_name, file.size, file.sha256))
