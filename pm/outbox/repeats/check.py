"""Keeps a buyer from getting one message through two emails: for an edited order, from a mailing, or too often.

This is decided when emails are claimed, under the one lock that all claims take, and not at intake: an earlier
email that is still waiting may yet be cancelled, and then the later one must go.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Row, select

from pm.addresses import address_key
from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.extensions.reason import Reason
from pm.orders.models import Order, same_order
from pm.outbox import reasons
from pm.outbox.history.models import PROOF_STANDS, LedgerEntry, Proof
from pm.outbox.models import Email, Mailing
from pm.outbox.protocol.claims import Claim
from pm.outbox.repeats.equivalents import superseded_among
from pm.rules.models import ONCE
from pm.rules.ruleset import rules_by_id
from pm.stores.lookup import buyers_by_hash


def check_repeats(due: Sequence[Claim], now: datetime) -> tuple[list[Claim], list[tuple[Claim, Reason]]]:
    """Returns the emails to send, and those to cancel with the reason. The rest wait for a send in progress."""
    if not due:
        return [], []
    # Read before the ledger: an outcome that commits in between then shows in both, and never in neither.
    under_way = connection().execute(_LEASED).all()
    buyers = {(row.rule_id, row.recipient_key): row.bulk for row in under_way}
    orders = {(row.rule_id, row.order_id) for row in under_way}
    history = _History(due)

    free, repeats = [], []
    for email in due:
        buyer = (email.rule_id, address_key(email.recipient))
        limited = _repeat_days(email) is not None
        if email.forced and email.bulk:
            if buyer in buyers:
                continue
            if email.id in history.superseded:
                repeats.append((email, reasons.ALREADY_RECEIVED))
                continue
        elif not email.forced:
            if buyer in buyers and (limited or email.bulk or buyers[buyer]):
                continue
            if any((email.rule_id, order.id) in orders for order in history.replaced_by(email)):
                continue
            if reason := history.skip_reason(email, now):
                repeats.append((email, reason))
                continue
        buyers[buyer] = email.bulk or buyers.get(buyer, False)
        orders.add((email.rule_id, email.order_id))
        free.append(email)
    return free, repeats


_EVER = datetime.fromisoformat("2000-01-01T00:00Z")  # a range uses the index on both databases; IS NOT NULL may not
_OrderKey = Row[int, int, str, str | None]
_ORDER_KEYS = select(Order.id, Order.source_id, Order.external_id, Order.replaces)
_EDITS = _ORDER_KEYS.where(one_of(Order.id, "ids"), Order.replaces.is_not(None))
_LEASED = select(Email.rule_id, Email.recipient_key, Email.order_id, Email.bulk).where(Email.lease_until >= _EVER)
_RECEIPTS = (
    select(LedgerEntry.rule_id, LedgerEntry.buyer_key, LedgerEntry.store_id, Order.id, LedgerEntry.received_at)
    .outerjoin(Order, same_order(LedgerEntry))
    .where(one_of(LedgerEntry.buyer_key, "buyers"), LedgerEntry.received_at.is_not(None))
)


def _repeat_days(email: Claim) -> int | None:
    rule = rules_by_id().get(email.rule_id)
    return rule.repeat_days if rule else None


class _History:
    """What the buyers of some emails have received."""

    def __init__(self, emails: Sequence[Claim]) -> None:
        edits = connection().execute(_EDITS, {"ids": [email.order_id for email in emails]}).all()
        self._replaced = {order.id: _predecessors(order) for order in edits}
        self._received: dict[tuple[int, str], dict[int | None, datetime]] = defaultdict(dict)
        buyers = buyers_by_hash(email.recipient for email in emails)
        stopped = select(Mailing.id).where(Mailing.stopped_at.is_not(None))
        self._stopped = set(connection().scalars(stopped)) if any(email.bulk for email in emails) else set()
        resent = [email.id for email in emails if email.forced and email.bulk]
        self.superseded = superseded_among(resent)
        self._latest_in_store: dict[tuple[int, str, int], datetime] = {}
        rule_ids = {email.rule_id for email in emails}
        for rule_id, buyer, store_id, order_id, at in connection().execute(_RECEIPTS, {"buyers": list(buyers)}):
            if rule_id in rule_ids and at:
                by_order = self._received[rule_id, buyers[buyer]]
                by_order[order_id] = max(at, by_order.get(order_id, at))
                in_store = (rule_id, buyers[buyer], store_id)
                self._latest_in_store[in_store] = max(at, self._latest_in_store.get(in_store, at))

    def replaced_by(self, email: Claim) -> list[_OrderKey]:
        return self._replaced.get(email.order_id, [])

    def skip_reason(self, email: Claim, now: datetime) -> Reason | None:
        if email.mailing_id in self._stopped:  # it was being sent at the stop, and came back for another try
            return reasons.MAILING_STOPPED
        if revised := {each["sha256"] for item in email.items for each in item.get("revised", ())}:
            # An email for another product or document does not stand in for this one.
            return reasons.ALREADY_RECEIVED if revised <= self._files_since_queued(email) else None
        received = self._received.get((email.rule_id, email.buyer_key), {})
        since_queued = {order_id for order_id, at in received.items() if at >= email.created_at}
        if email.order_ids <= since_queued or (not email.bulk and self._had_it_before_the_edit(email)):
            return reasons.ALREADY_RECEIVED
        if email.bulk:  # a mailing has chosen each store's buyers by what they had received when it was queued
            latest = self._latest_in_store.get((email.rule_id, email.buyer_key, email.store_id), _EVER)
            return reasons.ALREADY_RECEIVED if latest >= email.created_at else None
        days = _repeat_days(email)
        if days is None or not received:
            return None
        return reasons.NO_REPEAT if days == ONCE or max(received.values()) > now - timedelta(days=days) else None

    def _files_since_queued(self, email: Claim) -> set[str | None]:
        received = self._received.get((email.rule_id, email.buyer_key), {})
        if not any(at >= email.created_at for at in received.values()):
            return set()
        proofs = select(Proof.sha256).filter_by(recipient_key=address_key(email.recipient), store_id=email.store_id)
        return set(connection().scalars(proofs.where(Proof.sent_at >= email.created_at, PROOF_STANDS)))

    def _had_it_before_the_edit(self, email: Claim) -> bool:
        keys = ({"source_id": order.source_id, "external_id": order.external_id} for order in self.replaced_by(email))
        receipts = (select(LedgerEntry.receipts).filter_by(rule_id=email.rule_id, **key) for key in keys)
        return any(map(connection().scalar, receipts))


def _predecessors(order: _OrderKey) -> list[_OrderKey]:
    chain = [order]
    while chain[-1].replaces:
        query = _ORDER_KEYS.filter_by(source_id=order.source_id, external_id=chain[-1].replaces)
        earlier = connection().execute(query).first()
        if not earlier or earlier in chain:
            break
        chain.append(earlier)
    return chain[1:]
