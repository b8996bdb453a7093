"""Notes the documents that a buyer lacks because a line was added after their email had gone."""

from typing import Any

from sqlalchemy import and_, func, select, update

from pm.documents.library import current_library
from pm.extensions.database import connection
from pm.orders.facts import facts_of_record
from pm.orders.models import Order, OrderState, same_order
from pm.orders.record import OrderRecord
from pm.outbox.models import Email, Proof, Status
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
    mailed = {sku for item in email.items for sku in item["skus"]}
    matches = rule.conditions.unscoped().check(facts_of_record(record)).matches
    if not (added := [match for match in matches if not mailed.issuperset(match.skus)]):
        return []
    library = current_library()
    proofs = select(Proof.document).join(Order, and_(Proof.number_key == Order.number_key, same_order(Proof)))
    received = set(connection().scalars(proofs.where(Order.id == record.id)))
    # Without proof, the email was diverted, is in doubt or is being sent. Its items then tell what it carries.
    received = received or {each.code for kind in rule.document_kinds for each in library.documents_for(mailed, kind)}
    lacking = (
        match.line.sku or match.line.name
        for match in added
        for kind in rule.document_kinds
        if not (needed := {each.code for each in library.documents_for(match.skus, kind)}) or needed - received
    )
    return list(dict.fromkeys(lacking))
