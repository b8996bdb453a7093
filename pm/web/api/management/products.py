"""The catalogue, and the lots and serial numbers that were sold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from pm.accounts.models import Permission
from pm.catalogue.actions import import_products
from pm.catalogue.listing import listed_products, product_keys
from pm.catalogue.models import Product
from pm.matching.attributes import attribute_values
from pm.order_files.serials import check_serials, import_serials
from pm.orders.models import LotKey, Order
from pm.orders.search import starts_with
from pm.stores.lookup import source_named
from pm.text import search_key
from pm.web.api.management.lists import Paging, page, page_of
from pm.web.api.management.reading import named, read_query
from pm.web.api.management.replies import management_blueprint, shaped
from pm.web.api.management.tokens import requires_token
from pm.web.api.management.uploads import UPLOAD, UploadQuery, require_loaded, uploaded
from pm.web.api.operations import Body, Operation
from pm.web.http.limits import MOST_PRODUCTS, MOST_SERIALS, accepts

blueprint = management_blueprint("products_api", "/api/v1")


class ProductList(Paging):
    q: str = Field("", description="Part of a SKU, name, brand, category or tag.")


class SerialList(Paging):
    q: str = Field("", description="The start of a lot or serial number.")


class ProductFile(UploadQuery):
    source: str = Field("", description="A source's code, if the file has that shop's product ids.")


class SerialFile(UploadQuery):
    source: str = Field(description="The code of the shop that took the orders.")
    replace: bool = Field(False, description="Replace what earlier files gave the lines that this one names.")


@dataclass(frozen=True)
class CatalogueProduct:
    sku: str | None
    product_id: str | None
    parent_sku: str | None
    name: str | None
    brand: str | None
    url: str | None
    image_url: str | None
    categories: list[str]
    tags: list[str]


@dataclass(frozen=True)
class Serial:
    """A lot or serial number in an order. `attribute` says which, and `skus` are the lines that have it."""

    value: str
    attribute: str
    skus: list[str | None]
    order: str
    order_id: int


@dataclass(frozen=True)
class LeftOutRow:
    row: int
    order: str
    sku: str
    obstacle: str


@dataclass(frozen=True)
class LoadedRows:
    loaded: int
    left_out: list[LeftOutRow]


@blueprint.get("/products")
@requires_token(Permission.MANAGE)
@Operation(query=ProductList, replies={200: page_of(CatalogueProduct)})
def list_products() -> dict[str, Any]:
    """List the catalogue, by SKU."""
    query = read_query(ProductList)
    return page(product_keys(query.q), [Product.key], query, _products, descending=False)


@blueprint.post("/products")
@requires_token(Permission.MANAGE)
@accepts(200)
@Operation(query=ProductFile, takes=UPLOAD, replies={200: Body("They are committed.", LoadedRows)})
def load_products() -> dict[str, Any]:
    """Load products from CSV or xlsx. A file with a problem loads nothing."""
    query = read_query(ProductFile)
    with uploaded(query.name) as (name, file):
        source = named("source", source_named, query.source) if query.source else None
        findings, count = import_products(file, name, source, MOST_PRODUCTS)
    require_loaded(findings)
    return {"loaded": count, "left_out": []}


@blueprint.get("/serials")
@requires_token(Permission.LOG)
@Operation(query=SerialList, replies={200: page_of(Serial)})
def list_serials() -> dict[str, Any]:
    """List the lots and serial numbers of stored orders, by number."""
    query = read_query(SerialList)
    serials = select(LotKey.key, Order).join(Order, Order.id == LotKey.order_id).options(selectinload(Order.lines))
    conditions = [starts_with(LotKey.key, query.q)] if query.q else []
    return page(serials, [LotKey.key, LotKey.order_id], query, _serials, *conditions, descending=False)


@blueprint.post("/serials")
@requires_token(Permission.CONFIG)
@accepts(10)
@Operation(query=SerialFile, takes=UPLOAD, replies={200: Body("They are committed.", LoadedRows)})
def load_serials() -> dict[str, Any]:
    """Add lots and serial numbers to stored orders, from CSV or xlsx. A repeat adds nothing."""
    query = read_query(SerialFile)
    with uploaded(query.name) as (name, file):
        require_loaded(findings := check_serials(file, MOST_SERIALS))
        source = named("source", source_named, query.source)
        outcomes = import_serials(source, name, file, findings, replace=query.replace)
        left_out = sorted(outcome for outcome in outcomes if outcome.obstacle)
    return {"loaded": findings.rows - len(left_out), "left_out": [shaped(LeftOutRow, each) for each in left_out]}


def _products(rows: Sequence[Any]) -> list[dict[str, Any]]:
    return [shaped(CatalogueProduct, facts, sku=ref.sku) for ref, facts in listed_products([row[0] for row in rows])]


def _serials(rows: Sequence[Any]) -> list[dict[str, Any]]:
    units = {order: _units_by_key(order) for order in {row.Order for row in rows}}
    return [units[row.Order][row.key] | {"order": row.Order.number, "order_id": row.Order.id} for row in rows]


def _units_by_key(order: Order) -> dict[str, dict[str, Any]]:
    """The index has only a number's search key. The lines have it as it was written."""
    units: dict[str, dict[str, Any]] = {}
    for line in order.lines:
        for attribute, values in attribute_values(line.attributes, line.unit_attributes).items():
            for value in values:
                unit = units.setdefault(search_key(value), {"value": value, "attribute": attribute, "skus": []})
                unit["skus"].append(line.sku)
    return units
