"""Notes the documents that a buyer lacks because a line was added after their email had gone."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import and_, func, select, update

from pm.documents.library import current_library
from pm.documents.models import Document
from pm.extensions.database import connection
from pm.matching.matcher import Match
from pm.orders.facts import facts_of_record
from pm.orders.models import Order, OrderState
from pm.orders.record import OrderRecord
from pm.outbox.history.models import Proof
from pm.outbox.history.proof import for_order
from pm.outbox.models import Email, Status
from pm.rules.documents import purchased_lines
from pm.rules.ruleset import rules_by_id

LACKS_DOCUMENTS = and_(Email.lacks_documents_for.is_not(None), Email.status != Status.PENDING)


def note_lacking_documents(email: Any, record: OrderRecord) -> None:
    if (skus := ", ".join(_skus_without_documents(email, record)) or None) != email.lacks_documents_for:
        connection().execute(update(Email).filter_by(id=email.id).values(lacks_documents_for=skus))


def orders_lacking_documents(most: int) -> tuple[int, list[Any]]:
    """How many there are, and the id and number of the newest."""
    ids = select(Email.order_id).where(LACKS_DOCUMENTS).distinct()
    count = connection().execute(select(func.count()).select_from(ids.subquery())).scalar_one()
    newest = select(Order.id, Order.number).where(Order.id.in_(ids)).order_by(Order.id.desc()).limit(most)
    return count, list(connection().execute(newest)) if count else []


def _skus_without_documents(email: Any, record: OrderRecord) -> list[str]:
    rule = rules_by_id().get(email.rule_id)
    if not rule or not rule.document_kinds or email.bulk or record.state != OrderState.OPEN or record.erased:
        return []
    if rule.after:  # it is about the earlier email's items, and takes no new line
        return []
    mailed = {sku for item in email.items for sku in item["skus"]}
    facts, library = facts_of_record(record), current_library()
    matches = rule.conditions.unscoped().check(facts).matches
    # An old line may need another document too, such as the certificate of a second lot.
    if all(mailed.issuperset(match.skus) for match in matches) and not library.has_conditions(rule.document_kinds):
        return []

    def documents(skus: Collection[str], kind: str, *line_ids: str) -> list[Document]:
        return library.documents_for(skus, kind, [line for id in line_ids for line in purchased_lines(rule, facts, id)])

    def lacks(match: Match, kind: str) -> bool:
        needed = documents(match.skus, kind, match.line.id)
        if mailed.issuperset(match.skus):
            return any(each.when and each.code not in received for each in needed)
        return not needed or any(each.code not in received for each in needed)

    proofs = select(Proof.document).join(Order, for_order(Order))
    received = set(connection().scalars(proofs.where(Order.id == record.id)))
    # Without proof, the email was diverted, is in doubt or is being sent. Its items then tell what it carries.
    line_ids = [item["line_id"] for item in email.items]
    received = received or {each.code for kind in rule.document_kinds for each in documents(mailed, kind, *line_ids)}
    lacking = (match for match in matches if any(lacks(match, kind) for kind in rule.document_kinds))
    return list(dict.fromkeys(match.line.sku or match.line.name for match in lacking))
