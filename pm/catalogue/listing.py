"""Lists the catalogue. A SKU counts once, however many shops and origins know it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Select, Text, cast, exists, func, or_, select, true
from sqlalchemy.orm import aliased

from pm.catalogue.lookup import ProductFacts, ProductRef, look_up
from pm.catalogue.models import EVERY_SOURCE, Origin, Product
from pm.extensions.database import connection, is_postgresql
from pm.matching.patterns import fold


class ListedProduct(NamedTuple):
    ref: ProductRef
    facts: ProductFacts


def product_keys(sought: str = "") -> Select[str]:
    """Those whose SKU, id, name, brand, category or tag holds the text."""
    other = aliased(Product)
    # A product that one origin knows only by its id is listed under the SKU that another gives for it.
    has_sku = exists().where(
        other.product_id == Product.product_id, other.source_id == Product.source_id, other.sku_key.is_not(None)
    )
    query = select(Product.key).where(or_(Product.sku_key.is_not(None), ~has_sku)).group_by(Product.key)
    return query.where(_holds(sought)) if sought else query


def listed_products(keys: Sequence[str]) -> list[ListedProduct]:
    rows = defaultdict(list)
    for row in connection().execute(select(Product).where(Product.key.in_(keys))):
        rows[row.key].append(row)
    refs = [_ref_of(rows[key]) for key in keys if key in rows]
    found = look_up(refs)
    return [ListedProduct(ref, found[ref]) for ref in refs]


def values_of(fact: Literal["brand", "categories", "tags"]) -> list[str]:
    """Each value once, sorted, to suggest in a form."""
    if fact == "brand":
        query: Select[Any] = select(Product.brand)
    else:
        each = _elements(getattr(Product, fact))
        query = select(each.c.value).select_from(Product).join(each, true())
    values: Iterator[str] = filter(None, connection().scalars(query.distinct()))
    return [value for _, value in sorted({fold(value): value for value in values}.items())]


def _ref_of(rows: list[Any]) -> ProductRef:
    """Of several shops that sell the SKU, one that has listed it describes it, or else the newest."""
    first = max(rows, key=lambda row: (row.source_id != EVERY_SOURCE, row.origin != Origin.ORDERS, row.source_id))
    own = [row for row in rows if row.source_id == first.source_id]
    product_id = next((row.product_id for row in own if row.product_id), None)
    parent_sku = next((row.parent_sku for row in own if row.parent_sku), None)
    return ProductRef(first.source_id, first.sku, product_id, parent_sku)


def _holds(text: str) -> ColumnElement[bool]:
    def has(value: Any) -> ColumnElement[bool]:
        # SQLite's lower() knows only ASCII, so the text is also tried as it was typed.
        return or_(*(cast(value, Text).icontains(each, autoescape=True) for each in (text, fold(text))))

    lists = map(_elements, (Product.categories, Product.tags))
    in_lists = (exists().select_from(each).where(has(each.c.value)) for each in lists)
    return or_(Product.product_id == text, *map(has, (Product.sku_key, Product.name, Product.brand)), *in_lists)


def _elements(column: Any) -> Any:
    return (func.json_array_elements_text if is_postgresql() else func.json_each)(column).table_valued("value")
