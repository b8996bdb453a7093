"""Finds what the catalogue knows of a product, and fills that in where an order line lacks it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from sqlalchemy import event, select, union_all
from sqlalchemy.orm import Session, SessionTransaction

from pm.catalogue.models import EVERY_SOURCE, Origin, Product, product_key
from pm.extensions.bulk import one_of
from pm.extensions.database import connection, db
from pm.matching.patterns import fold

_MOST_KEPT = 20_000
_RANKS: dict[str, int] = {origin: rank for rank, origin in enumerate(Origin)}
_BY_KEY = select(Product).where(one_of(Product.key, "keys"))
_BY_KEY_OR_ID = union_all(
    _BY_KEY, select(Product).where(one_of(Product.product_id, "ids"), Product.origin != Origin.ORDERS)
)


class ProductRef(NamedTuple):
    """How an order line names its product."""

    source_id: int
    sku: str | None
    product_id: str | None = None
    parent_sku: str | None = None
    catalogue_ref: str | None = None

    @classmethod
    def of(cls, source_id: int, line: Any) -> "ProductRef":
        return cls(source_id, line.sku, line.product_id, line.parent_sku, line.catalogue_ref)

    @property
    def parent_product_id(self) -> str | None:
        """A variation's `catalogue_ref` is its parent's id and its own. The parent may have no SKU."""
        parent, _, variation = (self.catalogue_ref or "").partition("/")
        return parent if variation else None


class ProductFacts(NamedTuple):
    """Each has the name of an order line's field."""

    product_id: str | None = None
    parent_sku: str | None = None
    name: str | None = None
    brand: str | None = None
    url: str | None = None
    image_url: str | None = None
    categories: Sequence[str] = ()
    tags: Sequence[str] = ()


# A parent passes these on to its variants, and one order to another. The rest say which product it is.
DESCRIPTION = ("name", "brand", "url", "image_url", "categories", "tags")


@dataclass
class FilledLine:
    """Reads as its line does, with the catalogue's facts in the place of those that the line lacks."""

    line: Any
    filled: Mapping[str, Any]

    def __getattr__(self, name: str) -> Any:
        return self.filled[name] if name in self.filled else getattr(self.line, name)


def look_up(refs: Iterable[ProductRef]) -> dict[ProductRef, ProductFacts]:
    """Takes one statement, and another for parents that only the catalogue names.

    The answers are kept until the transaction ends. So ask for a whole batch first, and each order's are free.
    """
    kept, wanted = _kept(), set(refs)
    if len(kept) > _MOST_KEPT:
        kept.clear()
    if unknown := [ref for ref in wanted if ref not in kept]:
        ProductRows(unknown)
    return {ref: kept[ref] for ref in wanted}


def filled_lines(source_id: int, lines: Sequence[Any]) -> list[Any]:
    refs = [ProductRef.of(source_id, line) for line in lines]
    found = look_up(refs) if refs else {}
    return [fill(line, found[ref]) for line, ref in zip(lines, refs, strict=True)]


def fill(line: Any, facts: ProductFacts) -> Any:
    """A line's own fact wins. Returns the line itself if there is nothing to add."""
    known = zip(facts._fields, facts, strict=True)
    lacking = {name: value for name, value in known if value and not getattr(line, name)}
    return FilledLine(line, lacking) if lacking else line


def forget() -> None:
    _kept().clear()


def _kept() -> dict[ProductRef, ProductFacts]:
    return cast(dict[ProductRef, ProductFacts], db.session().info.setdefault("products", {}))


@event.listens_for(db.session, "after_transaction_end")
def _forget_at_the_end(session: Session, _transaction: SessionTransaction) -> None:
    session.info.pop("products", None)


class ProductRows:
    """Reads the rows that may describe these products, and keeps the answers for `look_up`."""

    def __init__(self, refs: Collection[ProductRef]) -> None:
        self.refs = refs
        self._by_key: dict[str, dict[tuple[int, str], Any]] = defaultdict(dict)
        self._by_id: dict[tuple[int, str | None], dict[tuple[str, str], Any]] = defaultdict(dict)
        keys = {key for ref in refs for key in (product_key(ref.sku, ref.product_id), product_key(ref.parent_sku))}
        rows = self._read(keys, {id for ref in refs for id in (ref.product_id, ref.parent_product_id)})
        self._read({product_key(row.parent_sku) for row in rows} - keys, set())
        _kept().update({ref: self._facts(ref) for ref in refs})

    def from_orders(self, source_id: int, key: str) -> Any:
        return self._by_key[key].get((source_id, Origin.ORDERS))

    def _facts(self, ref: ProductRef) -> ProductFacts:
        """Takes each fact from the best row that has it: the product's, its parent's, and last from other orders."""
        own = self._of(ref.source_id, ref.sku, ref.product_id)
        stated = [row for row in own if row.origin != Origin.ORDERS]
        parent_sku = ref.parent_sku or _first(stated, "parent_sku")
        parents = self._of(ref.source_id, parent_sku, ref.parent_product_id)
        rows = sorted([*own, *parents], key=lambda row: row.origin == Origin.ORDERS)
        described = {name: value for row in reversed(rows) for name in DESCRIPTION if (value := getattr(row, name))}
        return ProductFacts(ref.product_id or _first(stated, "product_id"), parent_sku, **described)

    def _of(self, source_id: int, sku: str | None, product_id: str | None) -> list[Any]:
        """Returns a product's rows, the best first."""
        if not (sku or product_id):
            return []
        rows = self._by_key[product_key(sku, product_id)].values()
        by_key = [row for row in rows if row.source_id in (source_id, EVERY_SOURCE)]
        by_id = list(self._by_id[source_id, product_id].values()) if product_id else []
        # Variants may share an id. Another SKU's row counts only if the id is its alone, as after a renaming.
        if len({row.sku_key for row in by_id} - {None}) > 1:
            by_id = [row for row in by_id if row.sku_key in (None, fold(sku))]
        by_id.sort(key=lambda row: (row.sku_key != fold(sku), not row.sku_key))
        return sorted([*by_id, *by_key], key=lambda row: (_RANKS[row.origin], row.source_id == EVERY_SOURCE))

    def _read(self, keys: set[str], ids: set[str | None]) -> Sequence[Any]:
        wanted = {"keys": list(filter(None, keys)), "ids": list(filter(None, ids))}
        if not any(wanted.values()):
            return []
        rows = connection().execute(_BY_KEY_OR_ID if wanted["ids"] else _BY_KEY, wanted).all()
        for row in rows:
            self._by_key[row.key][row.source_id, row.origin] = row
            if row.origin != Origin.ORDERS:
                self._by_id[row.source_id, row.product_id][row.key, row.origin] = row
        return rows


def _first(rows: Iterable[Any], name: str) -> Any:
    return next(filter(None, (getattr(row, name) for row in rows)), None)
