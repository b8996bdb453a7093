"""Coverage added up by category or by brand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pm.catalogue.lookup import ProductFacts
from pm.matching.comparisons import paths_to
from pm.matching.patterns import fold
from pm.reports.coverage import covers_of, has_message, uncovered_sales
from pm.reports.sales import SoldSku
from pm.rules.models import Rule


@dataclass
class Group:
    name: str  # empty for the products that have none
    skus: int = 0
    uncovered_skus: int = 0
    units: float = 0
    missed_units: float = 0
    rules: set[Rule] = field(default_factory=set)


GROUPINGS: dict[str, Callable[[ProductFacts], Iterable[str]]] = {
    "category": lambda product: (each for path in product.categories for each in paths_to(path)),
    "brand": lambda product: filter(None, [product.brand]),
}


def groups_of(sold: SoldSku, by: str) -> dict[str, str]:
    """Returns the names of the SKU's groups by their folded form."""
    return {fold(name): name for sale in sold.sales for name in GROUPINGS[by](sale.kind.product)} or {"": ""}


def coverage_by(skus: Iterable[SoldSku], by: str) -> list[Group]:
    """The best seller first. A SKU counts in each of its groups."""
    groups: dict[str, Group] = {}
    for sold in skus:
        rules = {cover.rule for cover in covers_of(sold) if has_message(cover.rule)}
        missed = sum(sale.units for sale in uncovered_sales(sold))
        for key, name in groups_of(sold, by).items():
            group = groups.setdefault(key, Group(name))
            group.skus += 1
            group.uncovered_skus += not rules
            group.units += sold.units
            group.missed_units += missed
            group.rules |= rules
    return sorted(groups.values(), key=lambda group: (-group.units, group.name))
