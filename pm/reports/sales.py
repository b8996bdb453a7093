"""What the stored orders sold: each SKU, in each of the ways that matter to a rule or a document."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import func, select

from pm.extensions.database import connection
from pm.matching.matcher import Match
from pm.matching.patterns import fold, write_patterns
from pm.orders.models import Order, OrderLine
from pm.orders.schema import Line
from pm.rules.models import Rule
from pm.rules.ruleset import every_rule
from pm.rules.search import SKU_ABOVE, SOLD_LINES

RECENT_ORDERS = 50_000


class LineShape(NamedTuple):
    """How a SKU stands in an order."""

    sku: str
    parent_sku: str | None  # in the catalogue
    sku_above: str | None  # of the bundle or product that it is a part of

    @property
    def is_echo(self) -> bool:
        """Magento repeats a chosen variant's SKU on a line below its own, which is no second sale."""
        return self.sku_above is not None and fold(self.sku_above) == fold(self.sku)

    def matches(self) -> list[tuple[Rule, Match]]:
        """The active rules that such a sale fires, whatever their scope."""
        lines = [Line(id="own", sku=self.sku, parent_sku=self.parent_sku, parent_id="above")]
        if self.sku_above:
            lines.append(Line(id="above", sku=self.sku_above))
        return [(rule, matches[0]) for rule, matches in every_rule().purchases_by_rule(lines).items() if rule.active]


class Sale(NamedTuple):
    form: LineShape
    store_id: int
    locale: str | None  # the order's own
    units: float
    last_sold: datetime
    name: str


@dataclass(frozen=True)
class SoldSku:
    sales: list[Sale]

    @cached_property
    def latest(self) -> Sale:
        return max(self.sales, key=lambda sale: sale.last_sold)

    @cached_property
    def units(self) -> float:
        return sum(sale.units for sale in self.sales)

    @property
    def sku(self) -> str:
        return self.latest.form.sku

    @property
    def pattern(self) -> str:
        return write_patterns([self.sku])

    @property
    def only_as_part(self) -> bool:
        return all(sale.form.sku_above for sale in self.sales)

    @cached_property
    def matches(self) -> dict[LineShape, list[tuple[Rule, Match]]]:
        return {form: form.matches() for form in {sale.form for sale in self.sales}}


def start_of_recent_orders() -> datetime | None:
    """When the oldest of the RECENT_ORDERS newest was placed, if there are more orders than that."""
    newest = select(Order.placed_at).order_by(Order.placed_at.desc()).offset(RECENT_ORDERS - 1).limit(2)
    times = connection().scalars(newest).all()
    return times[0] if len(times) == 2 else None


def sold_skus(since: datetime | None = None, store_id: int | None = None) -> list[SoldSku]:
    """The best seller first. Cancelled and refunded units do not count."""
    above = SKU_ABOVE.label("sku_above")
    way = (OrderLine.sku, OrderLine.parent_sku, above, Order.store_id, Order.locale)
    units = func.sum(OrderLine.qty - OrderLine.qty_cancelled - OrderLine.qty_refunded)
    query = SOLD_LINES.add_columns(*way, units, func.max(Order.placed_at), func.min(OrderLine.name)).group_by(*way)
    if since:
        # As a subquery, or SQLite would read every line and only then look at its date.
        query = query.where(OrderLine.order_id.in_(select(Order.id).where(Order.placed_at >= since).correlate(None)))
    if store_id:
        query = query.where(Order.store_id == store_id)
    by_key = defaultdict(list)
    for sku, parent_sku, sku_above, store, locale, sold, last_sold, name in connection().execute(query):
        form = LineShape(sku, parent_sku, sku_above)
        by_key[fold(sku)].append(Sale(form, store, locale, 0 if form.is_echo else sold, last_sold, name))
    skus = (SoldSku(sales) for key, sales in sorted(by_key.items()) if key)
    return sorted(skus, key=lambda sold: -sold.units)
