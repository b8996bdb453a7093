"""Each product of the catalogue with its sales, the rules that cover it, and its documents."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from pm.catalogue.listing import ListedProduct
from pm.documents.library import current_library
from pm.documents.models import Document
from pm.matching.patterns import fold
from pm.reports.coverage import Cover, covers_among, covers_of
from pm.reports.sales import SoldSku, rules_covering, sold_skus
from pm.rules.line_kinds import LineKind
from pm.stores.lookup import stores_by_id


class ProductReport(NamedTuple):
    product: ListedProduct
    units: float
    last_sold: datetime | None
    covers: list[Cover]
    documents: list[tuple[Document, list[str]]]  # each with the locales of its files


def product_reports(products: Sequence[ListedProduct]) -> list[ProductReport]:
    sold = {fold(each.sku): each for each in sold_skus(sku_keys=[fold(product.ref.sku) for product in products])}
    return [_report(product, sold.get(fold(product.ref.sku))) for product in products]


def _report(product: ListedProduct, sold: SoldSku | None) -> ProductReport:
    if sold:
        documents = _documents([sale.kind for sale in sold.sales])
        return ProductReport(product, sold.units, sold.latest.last_sold, covers_of(sold), documents)
    # Without sales, we ask what a plain order of one unit would get in each store.
    kinds = [LineKind(id, None, product.ref.sku or "", None, None, product=product.facts) for id in stores_by_id()]
    return ProductReport(product, 0, None, covers_among(list(map(rules_covering, kinds))), _documents(kinds[:1]))


def _documents(kinds: Sequence[LineKind]) -> list[tuple[Document, list[str]]]:
    found = current_library().all_for([kind.facts().lines[0] for kind in kinds])
    return [(document, sorted(document.current_files())) for document in found]
