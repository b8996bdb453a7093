"""Finds the buyers of a rule's products, one batch of orders at a time.

Orders are sorted by address, so that a buyer's orders are in one batch and nothing is remembered between batches.
Only orders with a fitting line are read, unless they are so many that it is quicker to go through all.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, SQLColumnExpression, or_, select

from pm.extensions.bulk import one_of
from pm.extensions.database import connection
from pm.extensions.paging import grouped
from pm.mailings.unknown_lots import Lots
from pm.matching.matcher import Conditions
from pm.orders.items import Item, matched_items
from pm.orders.models import Order
from pm.outbox.models import Mailing
from pm.rules.search import MatchedOrder, RuleSearch
from pm.stores.lookup import buyer_key
from pm.stores.times_by_store import moment_by_store

ORDERS_PER_STEP = 500
MOST_CANDIDATES = 20_000  # lines; each batch sorts all their orders

_too_many: set[tuple[int, datetime]] = set()  # the counts that exceed it, since finding that out can take a second


class Cursor(NamedTuple):
    email_key: str = ""
    order_id: int = 0


@dataclass(frozen=True)
class Buyer:
    """One address in one store. An order without an address is a buyer of its own."""

    key: str
    orders: Sequence[Any]  # rows of Order, the newest first
    items: list[Item]
    lot_is_unknown: bool = False  # none of their orders is known to have a lot that the rule asks for
    is_included: bool = True  # otherwise they are only counted, since their lot is unknown

    @classmethod
    def of(cls, purchases: Iterable[MatchedOrder]) -> "Buyer":
        found = sorted(purchases, key=lambda each: (each.order.placed_at, each.order.id), reverse=True)
        items = [item for each in found for item in matched_items(each.order.id, each.matches)]
        return cls(buyer_key(found[0].order.email), [each.order for each in found], items)

    @property
    def newest(self) -> Any:
        return self.orders[0]


class BuyerScan:
    def __init__(self, mailing: Mailing) -> None:
        conditions, since, until = Conditions.from_json(mailing.conditions or {}), mailing.since, mailing.until
        self._count = (mailing.id, mailing.counted_at)
        self._lots = Lots(conditions)
        self._included = self._lots.possible if mailing.with_unknown_lots else conditions
        self._search = RuleSearch(self._lots.possible)
        self._placed = [Order.placed_at >= _start_of(since)] if since else []
        self._placed += [Order.placed_at < _start_of(until + timedelta(days=1))] if until else []

    def buyers_after(self, cursor: Cursor) -> tuple[list[Buyer], Cursor | None]:
        """Returns the next batch's buyers and the cursor after it, which is None after the last order."""
        chunk = _orders_after(cursor, self._candidates)
        found = self._search.among(sorted(each.order_id for each in chunk), *self._placed)
        by_buyer = grouped((_buyer_of(each), each) for each in found)
        return list(map(self._buyer, by_buyer.values())), chunk[-1] if len(chunk) >= ORDERS_PER_STEP else None

    def buyers_again(self, counted: Sequence[Sequence[int]]) -> list[Buyer | None]:
        """Reloads each buyer from the ids of their orders, the newest first. None if no order is covered any more."""
        ids = sorted(id for order_ids in counted for id in order_ids)
        found = {each.order.id: each for each in self._search.among(ids, *self._placed)}
        buyers: list[Buyer | None] = []
        for order_ids in counted:
            left = [found[id] for id in order_ids if id in found]
            # An order whose address has changed since may be another person's.
            theirs = [each for each in left if _buyer_of(each) == _buyer_of(left[0])]
            buyers.append(self._buyer(theirs) if theirs else None)
        return buyers

    @cached_property
    def _candidates(self) -> list[int] | None:
        ids = None if self._count in _too_many else self._search.candidates(MOST_CANDIDATES)
        if ids is None:
            _too_many.add(self._count)
        return ids

    def _buyer(self, possible: Sequence[MatchedOrder]) -> Buyer:
        if not self._lots.are_asked:
            return Buyer.of(possible)
        checked = (replace(each, matches=self._included.check(each.facts).matches) for each in possible)
        included = [each for each in checked if each.matches]
        is_known = any(self._lots.known.check(each.facts).matches for each in included)
        return replace(Buyer.of(included or possible), lot_is_unknown=not is_known, is_included=bool(included))


def _buyer_of(found: MatchedOrder) -> tuple[int, str | int]:
    return found.order.store_id, found.order.email_key or found.order.id


def _orders_after(cursor: Cursor, candidates: list[int] | None) -> list[Cursor]:
    key: SQLColumnExpression[str] = Order.email_key
    orders = select(Order.email_key, Order.id)
    if candidates is not None:
        # `+ ""` keeps the planner off the index of addresses, where it would pass every other order too.
        key, orders = key + "", orders.where(one_of(Order.id, "ids"))

    def read(after: Cursor, condition: ColumnElement[bool], most: int | None) -> list[Cursor]:
        later = or_(key > after.email_key, Order.id > after.order_id)
        query = orders.where(condition, later).order_by(key, Order.id).limit(most)
        return [Cursor(*row) for row in connection().execute(query, {"ids": candidates})]

    # Only the orders without an address may be split between batches.
    chunk = read(cursor, key > cursor.email_key if cursor.email_key else key >= "", ORDERS_PER_STEP)
    if chunk and (last := chunk[-1]).email_key:
        chunk += read(last, Order.email_key == last.email_key, None)
    return chunk


def _start_of(day: date) -> ColumnElement[datetime]:
    """When the day began in the order's store."""
    return moment_by_store(
        Order.store_id, lambda store: datetime.combine(day, time(), ZoneInfo(store.timezone) if store else UTC)
    )
