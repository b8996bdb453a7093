"""Adds up the sales of each SKU, split by all that matters to a rule or a document."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Select, Text, cast, func, null, select

from pm.documents.library import current_library
from pm.extensions.database import connection
from pm.matching.patterns import fold, write_patterns
from pm.orders.models import Order, OrderLine
from pm.rules.line_kinds import SKU_ABOVE, SOLD_LINES, KindReader, LineKind
from pm.rules.models import LanguageOf, Rule
from pm.rules.ruleset import MatchErrors, every_rule

RECENT_ORDERS = 50_000
_ROWS_AT_ONCE = 5_000


class Sale(NamedTuple):
    kind: LineKind
    locale: str | None  # the order's own
    country: str | None  # only while a rule goes by it for its documents
    units: float
    last_sold: datetime
    name: str

    @property
    def repeats_line_above(self) -> bool:
        """Magento repeats a chosen variant's SKU on a line below its own, which is no second sale."""
        return fold(self.kind.sku_above) == fold(self.kind.sku)


@dataclass(frozen=True)
class SoldSku:
    sales: list[Sale]

    @cached_property
    def latest(self) -> Sale:
        return max(self.sales, key=lambda sale: sale.last_sold)

    @cached_property
    def units(self) -> float:
        return sum(sale.units for sale in self.sales if not sale.repeats_line_above)

    @cached_property
    def repeats(self) -> list[Sale]:
        return [sale for sale in self.sales if sale.repeats_line_above]

    @property
    def sku(self) -> str:
        return self.latest.kind.sku

    @property
    def pattern(self) -> str:
        return write_patterns([self.sku])

    @property
    def only_as_part(self) -> bool:
        return all(sale.kind.sku_above is not None for sale in self.sales)

    @cached_property
    def rules(self) -> dict[LineKind, list[Rule]]:
        """The active rules that cover each kind of its sales."""
        return {kind: rules_covering(kind) for kind in {sale.kind for sale in self.sales}}


def rules_covering(kind: LineKind) -> list[Rule]:
    matched = every_rule().match(kind.facts(), MatchErrors(f"the sales of {kind.sku}"))
    return [rule for rule in matched if rule.active]


def start_of_recent_orders() -> datetime | None:
    """When the oldest of the RECENT_ORDERS newest was placed, if there are more orders than that."""
    newest = select(Order.placed_at).order_by(Order.placed_at.desc()).offset(RECENT_ORDERS - 1).limit(2)
    times = connection().scalars(newest).all()
    return times[0] if len(times) == 2 else None


def sold_skus(
    since: datetime | None = None, store_id: int | None = None, sku_keys: list[str] | None = None
) -> list[SoldSku]:
    """The best seller first. Cancelled and refunded units do not count."""
    above = SKU_ABOVE.label("sku_above")
    asked = [field for rule in every_rule().rules if rule.active for field in rule.conditions.when.fields]
    reader = KindReader([*asked, *current_library().fields], with_catalogue=True)
    kind = (Order.store_id, Order.customer_group, OrderLine.sku, OrderLine.parent_sku, above, *reader.columns)
    by_country = any(rule.active and rule.document_language == LanguageOf.COUNTRY for rule in every_rule().rules)
    keys = (*kind, Order.locale, (Order.country if by_country else cast(null(), Text)).label("destination"))
    units = func.sum(OrderLine.qty - OrderLine.qty_cancelled - OrderLine.qty_refunded)
    query = SOLD_LINES.add_columns(*keys, units, func.max(Order.placed_at), func.min(OrderLine.name)).group_by(*keys)
    if since:
        # As a subquery, or SQLite would read every line and only then look at its date.
        query = query.where(OrderLine.order_id.in_(select(Order.id).where(Order.placed_at >= since).correlate(None)))
    if store_id:
        query = query.where(Order.store_id == store_id)
    if sku_keys is not None:
        query = query.where(OrderLine.sku_key.in_(sku_keys))
    by_key = defaultdict(list)
    for sale in _merged(_read_sales(query, reader)):
        by_key[fold(sale.kind.sku)].append(sale)
    skus = (SoldSku(sales) for key, sales in sorted(by_key.items()) if key)
    return sorted(skus, key=lambda sold: -sold.units)


def _read_sales(query: Select[*tuple[Any, ...]], reader: KindReader) -> Iterator[Sale]:
    for rows in connection().execute(query.execution_options(stream_results=True)).partitions(_ROWS_AT_ONCE):
        kinds = reader.kinds([row[:-5] for row in rows])
        yield from (Sale(kind, *row[-5:]) for kind, row in zip(kinds, rows, strict=True))


def _merged(sales: Iterable[Sale]) -> Iterable[Sale]:
    """Adds up the sales that differ only in ways which change nothing, such as two totals above a rule's limit."""
    merged: dict[object, Sale] = {}
    for sale in sales:
        key = sale.kind._replace(of_line=(), of_order=()), sale.locale, sale.country, _outcome(sale.kind)
        if same := merged.get(key):
            sale = same._replace(units=same.units + sale.units, last_sold=max(same.last_sold, sale.last_sold))
        merged[key] = sale
    return merged.values()


def _outcome(kind: LineKind) -> tuple[object, ...]:
    """The rules and documents that such a line gets, if it has facts that conditions ask for."""
    if not kind.of_line and not kind.of_order:
        return ()
    return *rules_covering(kind), *current_library().all_for(kind.facts().lines)
