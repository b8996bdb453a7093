"""Decides what a mailing does about each buyer."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from pm import clock
from pm.documents.library import current_library
from pm.extensions.reason import Reason
from pm.mailings.buyers import Buyer
from pm.mailings.history import History
from pm.outbox import reasons
from pm.outbox.holds import Hold
from pm.outbox.models import Mailing
from pm.outbox.queue import NewEmail, address_problem
from pm.outbox.suppression import Suppressions
from pm.rendering.attachments import CannotAttach, files_to_attach
from pm.rendering.context import locale_of
from pm.rules.hours import within_hours
from pm.rules.models import Rule
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store
from pm.stores.settings import settings


class Decision(StrEnum):
    MAILED = "mailed"
    LACKS_FILES = "lacks_files"  # queued too, and fails unless the files are there by its turn
    UNREACHABLE = "unreachable"  # gets a Failed or Cancelled email, so that the report lists them
    RECEIVED = "received"
    WAITING = "waiting"
    NOT_OUTDATED = "not_outdated"
    ERASED = "erased"


def to_mail(mailing: Mailing) -> int:
    return mailing.tally.get(Decision.MAILED, 0) + mailing.tally.get(Decision.LACKS_FILES, 0)


def with_an_email(mailing: Mailing) -> int:
    return to_mail(mailing) + mailing.tally.get(Decision.UNREACHABLE, 0)


def decide(mailing: Mailing, rule: Rule, buyers: Sequence[Buyer]) -> Iterator[tuple[Decision, NewEmail | None]]:
    history = History(rule.id, buyers, with_proof=mailing.outdated)
    suppressions = Suppressions({buyer.key for buyer in buyers})
    stores, now = stores_by_id(), clock.now()
    openings = {store.id: within_hours(rule.hours, now, store.timezone) for store in stores.values()}
    for buyer in buyers:
        order = buyer.newest
        store = stores.get(order.store_id)
        if skipped := _reason_to_skip(mailing, rule, buyer, store, history):
            yield skipped, None
            continue
        skip_reason = _store_skip_reason(store) or suppressions.skip_reason(buyer.key, order.store_id, rule.optional)
        if not store or skip_reason or address_problem(order.email):
            decision = Decision.UNREACHABLE
        else:
            decision = Decision.MAILED if _has_files(rule, buyer, store) else Decision.LACKS_FILES
        due_at = openings.get(order.store_id, now)
        new_email = NewEmail(
            rule,
            order.id,
            order.store_id,
            order.email,
            buyer.items,
            due_at,
            mailing_id=mailing.id,
            skip_reason=skip_reason,
        )
        yield decision, new_email


def _reason_to_skip(
    mailing: Mailing, rule: Rule, buyer: Buyer, store: Store | None, history: History
) -> Decision | None:
    if buyer.newest.id in history.erased:
        return Decision.ERASED
    if history.is_waiting(buyer):
        return Decision.WAITING
    if not mailing.outdated:
        return Decision.RECEIVED if history.has_received(buyer) else None
    return None if store and _is_outdated(mailing, rule, buyer, store, history) else Decision.NOT_OUTDATED


def _is_outdated(mailing: Mailing, rule: Rule, buyer: Buyer, store: Store, history: History) -> bool:
    library, locale = current_library(), locale_of(buyer.newest, store)
    orders_by_document: dict[int, set[int]] = {}
    for item in buyer.items:
        for kind in rule.document_kinds:
            for document in library.documents_for(item["skus"], kind):
                if mailing.document in (None, document.code):
                    orders_by_document.setdefault(document.id, set()).add(item["order_id"])
    documents = ((library.documents[id], order_ids) for id, order_ids in orders_by_document.items())
    return any(
        history.has_older_copy(buyer, each, library.file_of(each, locale, store), ids) for each, ids in documents
    )


def _store_skip_reason(store: Store | None) -> Reason | None:
    if not store:
        return reasons.STORE_DELETED
    return None if settings(store.id).enabled else Hold.DISABLED


def _has_files(rule: Rule, buyer: Buyer, store: Store) -> bool:
    try:
        files_to_attach(rule, buyer.items, locale_of(buyer.newest, store), store)
    except CannotAttach:
        return False
    return True
