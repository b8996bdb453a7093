"""Reads, for a batch of buyers, whether they got a rule's email and which documents they have."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import InstrumentedAttribute

from pm.extensions.database import connection
from pm.extensions.paging import chunks, grouped
from pm.mailings.buyers import Buyer
from pm.orders.erasures import erased_among
from pm.orders.models import Order, same_order
from pm.outbox.history.models import PROOF_STANDS, LedgerEntry, Proof
from pm.outbox.history.proof import for_order
from pm.outbox.models import Email, Status
from pm.stores.lookup import buyer_keys


class History:
    """A buyer is known by their address and by their orders, since an email's address may have been corrected.

    Rule and status are compared here and not in SQL, where the planner would choose their slower indexes.
    """

    def __init__(self, rule_id: int, buyers: Sequence[Buyer], with_proof: bool) -> None:
        orders = [order for buyer in buyers for order in buyer.orders]
        self._rule_id, self._ids = rule_id, [order.id for order in orders]
        self._addresses = {order.email_key for order in orders} - {""}
        # In this order: an email that is sent between the two reads then shows in both, and never in neither.
        self._waiting = grouped(self._read_waiting())
        keys = {key: each.key for each in buyers if each.newest.email for key in buyer_keys(each.newest.email)}
        self._received = grouped(self._read_receipts(keys))
        self._proofs = grouped(self._read_proofs() if with_proof else ())
        self.erased = erased_among(each.id for each in orders if not each.email)

    def pending_emails(self, buyer: Buyer) -> list[Any]:
        return [email for key in _lookup_keys(buyer) for email in self._waiting.get(key, ())]

    def has_received(self, buyer: Buyer) -> bool:
        return any(key in self._received for key in _lookup_keys(buyer))

    def proofs_of(self, buyer: Buyer, document: str | None = None) -> list[Any]:
        proofs = (each for key in _lookup_keys(buyer) for each in self._proofs.get(key, ()))
        return [each for each in proofs if document in (None, each.document)]

    def last_unproven_receipt(self, buyer: Buyer, order_ids: set[int]) -> datetime | None:
        """When the last email for these orders went that left no proof, such as one that may have been delivered."""
        proven = {each.sent_at for each in self.proofs_of(buyer)}
        return max((at for id in order_ids for at in self._received.get(id, ()) if at not in proven), default=None)

    def _read_waiting(self) -> Iterator[tuple[Hashable, Any]]:
        emails = select(Email.rule_id, Email.status, Email.store_id, Email.recipient_key, Email.order_id)
        emails = emails.add_columns(Email.bulk, Email.items, Order.locale, Order.country)
        emails = emails.join(Order, Order.id == Email.order_id)
        for email in (*_rows(emails, Email.recipient_key, self._addresses), *_rows(emails, Email.order_id, self._ids)):
            if (email.rule_id, email.status) == (self._rule_id, Status.PENDING):
                yield (email.store_id, email.recipient_key), email
                yield email.order_id, email

    def _read_receipts(self, keys: Mapping[str, str]) -> Iterator[tuple[Hashable, datetime]]:
        entries = select(LedgerEntry).where(LedgerEntry.received_at.is_not(None))
        for entry in _rows(entries, LedgerEntry.buyer_key, keys):
            if entry.rule_id == self._rule_id:
                yield (entry.store_id, keys[entry.buyer_key]), entry.received_at
        at = select(LedgerEntry.received_at).where(same_order(LedgerEntry), LedgerEntry.rule_id == self._rule_id)
        for order_id, received_at in _rows(select(Order.id, at.scalar_subquery()), Order.id, self._ids):
            if received_at:
                yield order_id, received_at

    def _read_proofs(self) -> Iterator[tuple[Hashable, Any]]:
        proofs = select(
            Proof.store_id, Proof.recipient_key, Proof.document, Proof.revision_id, Proof.sha256, Proof.sent_at
        ).where(PROOF_STANDS)
        for proof in _rows(proofs, Proof.recipient_key, self._addresses):
            yield (proof.store_id, proof.recipient_key), proof
        for proof in _rows(proofs.add_columns(Order.id).join(Order, for_order(Order)), Order.id, self._ids):
            yield proof.id, proof


def _lookup_keys(buyer: Buyer) -> list[Hashable]:
    order = buyer.newest
    by_address = [(order.store_id, order.email_key), (order.store_id, buyer.key)] if order.email else []
    return [*by_address, *(each.id for each in buyer.orders)]


def _rows(query: Select[*tuple[Any, ...]], key: InstrumentedAttribute[Any], values: Iterable[Any]) -> Iterator[Any]:
    for chunk in chunks(values):
        yield from connection().execute(query.where(key.in_(chunk))).all()
