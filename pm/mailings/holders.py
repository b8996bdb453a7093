"""Finds in the proof who holds an old copy and gets no email from a mailing, such as after their order was pruned."""

from typing import Any

from sqlalchemy import ColumnElement, Select, and_, exists, false, func, or_, select
from sqlalchemy.orm import aliased

from pm import clock
from pm.documents.library import current_library
from pm.documents.models import Revision
from pm.extensions.database import connection
from pm.mailings.decisions import Decision, with_an_email
from pm.orders.models import Order, same_order
from pm.outbox.history.models import PROOF_STANDS, Proof
from pm.outbox.history.proof import for_order
from pm.outbox.models import Delivery, Email, Mailing
from pm.rules.ruleset import rules_by_id
from pm.stores.models import Store
from pm.text import translatable

NO_EMAIL = translatable(
    "Holds an older revision, but this mailing has no email for them. Their order is no longer stored, is closed, "
    "is outside the mailing's rule or days, or has another email Pending."
)


def without_an_email(mailing: Mailing) -> Select[*tuple[Any, ...]]:
    """One row for each such holder in each store: the latest proof of an old copy."""
    latest = select(func.max(Proof.id)).where(*_old_copies(mailing)).group_by(Proof.store_id, Proof.recipient_key)
    query = select(Proof.id, Proof.order_number, Proof.recipient, Proof.file_name, Store.code)
    return query.outerjoin(Store, Store.id == Proof.store_id).where(Proof.id.in_(latest.correlate(None)))


def count_without_an_email(mailing: Mailing) -> int:
    if not mailing.outdated or mailing.in_progress:
        return 0
    count = connection().execute(select(func.count()).select_from(without_an_email(mailing).subquery())).scalar_one()
    if mailing.confirmed_at:
        return count
    return max(0, count - with_an_email(mailing) - mailing.tally.get(Decision.WAITING, 0))  # none is queued yet


def _old_copies(mailing: Mailing) -> list[ColumnElement[bool]]:
    if not mailing.outdated or mailing.in_progress:
        return [false()]
    started = mailing.confirmed_at or clock.now()
    held, other, later = aliased(Revision), aliased(Revision), aliased(Proof)
    same_language = and_(other.document_id == held.document_id, other.locale == held.locale)
    successor = exists().where(same_language, other.number > held.number).correlate(held)
    is_current = exists().where(same_language, other.current, other.sha256 == held.sha256).correlate(held)
    # A revision that came after the mailing is not one that it missed.
    was_old = or_(~successor, successor.where(other.created_at <= started))
    same_holder = or_(later.recipient_key == Proof.recipient_key, for_order(later))
    got_another = (
        exists()
        .where(
            same_holder,
            later.store_id == Proof.store_id,
            later.document == Proof.document,
            later.id > Proof.id,
            later.delivery.is_distinct_from(Delivery.BOUNCED.value),
            other.id == later.revision_id,
            or_(other.locale == held.locale, ~successor),
        )
        .correlate(Proof, held)
    )
    emails = select(Email.id).where(Email.mailing_id == mailing.id, Email.store_id == Proof.store_id).correlate(Proof)
    return [
        Proof.document.in_(_documents(mailing)),
        Proof.sent_at <= started,
        PROOF_STANDS,
        Proof.recipient_key != "",  # erased
        held.id == Proof.revision_id,
        was_old,
        ~is_current,
        ~got_another,
        ~emails.where(Email.recipient_key == Proof.recipient_key).exists(),
        # The proof may name an address that an admin corrected.
        ~emails.where(Email.order_id == Order.id, same_order(Proof)).exists(),
    ]


def _documents(mailing: Mailing) -> list[str]:
    """The mailing's one document, or those that its rule has sent or that name one of the rule's SKUs."""
    if mailing.document:
        return [mailing.document]
    sent = select(Proof.document).where(Proof.rule_id == mailing.rule_id, Proof.document.is_not(None)).distinct()
    codes, library = [code for code in connection().scalars(sent) if code], current_library()
    if (rule := rules_by_id().get(mailing.rule_id)) and not rule.conditions.skus.left_out:
        fitting = (each for each in library.documents.values() if each.kind in rule.document_kinds)
        codes += [each.code for each in fitting if any(map(rule.conditions.skus.fits, library.patterns[each.id]))]
    return codes
