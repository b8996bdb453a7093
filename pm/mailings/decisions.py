"""Decides what a mailing does about each buyer."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from pm import clock
from pm.extensions.reason import Reason
from pm.mailings.buyers import Buyer
from pm.mailings.history import History
from pm.mailings.revisions import not_on_their_way, outdated_items
from pm.orders.items import Item
from pm.outbox import reasons
from pm.outbox.models import Mailing
from pm.outbox.protocol.holds import Hold, Holds
from pm.outbox.queue import NewEmail, address_problem
from pm.outbox.suppression import Suppressions, optional_skip_reason
from pm.rendering.attachments import CannotAttach, files_to_attach, may_link_files
from pm.rendering.languages import Addressed
from pm.rules.hours import within_hours
from pm.rules.models import Rule
from pm.stores.lookup import stores_by_id
from pm.stores.models import Store
from pm.stores.settings import settings
from pm.text import translatable


class Decision(StrEnum):
    MAILED = "mailed"
    LACKS_FILES = "lacks_files"  # queued too, and fails unless the files are there by its turn
    UNREACHABLE = "unreachable"  # gets a Failed or Cancelled email, so that the report lists them
    RECEIVED = "received"
    WAITING = "waiting"
    NOT_OUTDATED = "not_outdated"
    UNKNOWN_LOT = "unknown_lot"
    ERASED = "erased"
    DROPPED = "dropped"  # counted, but no longer a buyer when the mailing was queued


TO_MAIL = (Decision.MAILED, Decision.LACKS_FILES)
WORDS = {
    Decision.MAILED: translatable("Included in the mailing"),
    Decision.LACKS_FILES: translatable("Will fail, since a document is missing or the PDFs are too large"),
    Decision.RECEIVED: translatable("Already emailed"),
    Decision.WAITING: translatable("Already have this email Pending"),
    Decision.NOT_OUTDATED: translatable("Did not get an older revision"),
    Decision.UNKNOWN_LOT: translatable("Their lot or serial number is unknown"),
    Decision.ERASED: translatable("Orders of erased buyers"),
    Decision.UNREACHABLE: translatable("Cannot be mailed (the report says why)"),
    Decision.DROPPED: translatable("Their order was closed or changed after the mailing was confirmed"),
}


class Decided(NamedTuple):
    decision: Decision
    order_id: int  # the one that the buyer is listed under
    order_ids: list[int]
    email: NewEmail | None = None

    @property
    def reason(self) -> Reason | None:
        return (self.email.skip_reason or address_problem(self.email.recipient)) if self.email else None


def left_out(mailing: Mailing) -> dict[Decision, int]:
    return {each: mailing.tally[each] for each in WORDS if each in mailing.tally and each not in TO_MAIL}


def to_mail(mailing: Mailing) -> int:
    return mailing.tally.get(Decision.MAILED, 0) + mailing.tally.get(Decision.LACKS_FILES, 0)


def with_an_email(mailing: Mailing) -> int:
    return to_mail(mailing) + mailing.tally.get(Decision.UNREACHABLE, 0)


def decide(mailing: Mailing, rule: Rule, buyers: Sequence[Buyer]) -> Iterator[Decided]:
    history = History(rule.id, buyers, with_proof=mailing.outdated)
    suppressions, holds = Suppressions({buyer.newest.email for buyer in buyers}), Holds()
    stores, start = stores_by_id(), max(clock.now(), mailing.send_at or clock.now())
    openings = {store.id: within_hours(rule.hours, start, store.timezone) for store in stores.values()}
    for buyer in buyers:
        store, all_ids = stores.get(buyer.newest.store_id), [each.id for each in buyer.orders]
        if isinstance(items := _items_to_mail(mailing, rule, buyer, store, history), Decision):
            yield Decided(items, buyer.newest.id, all_ids)
            continue
        if not buyer.is_included:
            yield Decided(Decision.UNKNOWN_LOT, buyer.newest.id, all_ids)
            continue
        order_ids = {item["order_id"] for item in items}
        order = next(each for each in buyer.orders if each.id in order_ids)
        skip_reason = _store_skip_reason(store) or suppressions.skip_reason(buyer.key, order.store_id, rule.optional)
        if rule.optional and not skip_reason:
            skip_reason = optional_skip_reason(order.email, order.accepts_marketing, order.store_id)
        if not store or skip_reason or address_problem(order.email):
            decision = Decision.UNREACHABLE
        else:
            may_link = may_link_files(rule, store, order.email, holds)
            decision = Decision.MAILED if _has_files(rule, items, order, store, may_link) else Decision.LACKS_FILES
        due_at = openings.get(order.store_id, start)
        new_email = NewEmail.for_order(rule, order, items, due_at, mailing_id=mailing.id, skip_reason=skip_reason)
        yield Decided(decision, order.id, all_ids, new_email)


def _items_to_mail(
    mailing: Mailing, rule: Rule, buyer: Buyer, store: Store | None, history: History
) -> list[Item] | Decision:
    """Returns the reason instead, if the buyer is skipped."""
    if buyer.newest.id in history.erased:
        return Decision.ERASED
    pending = history.pending_emails(buyer)
    if not mailing.outdated:
        # An email for another order may be cancelled with it. If it goes first, the claim cancels the mailing's.
        awaited = {item["order_id"] for email in pending for item in email.items}
        if all(order.id in awaited for order in buyer.orders):
            return Decision.WAITING
        return Decision.RECEIVED if history.has_received(buyer) else buyer.items
    if not store or not (items := outdated_items(rule, mailing.document, buyer, store, history)):
        return Decision.NOT_OUTDATED
    return not_on_their_way(items, rule, store, pending) or Decision.WAITING


def _store_skip_reason(store: Store | None) -> Reason | None:
    if not store:
        return reasons.STORE_DELETED
    return None if settings(store.id).enabled else Hold.DISABLED


def _has_files(rule: Rule, items: Sequence[Item], order: Addressed, store: Store, may_link: bool) -> bool:
    try:
        files_to_attach(rule, items, order, store, may_link)
    except CannotAttach:
        return False
    return True
