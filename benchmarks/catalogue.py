"""Loading a large catalogue from a file."""

import csv

from sqlalchemy import func, select

from benchmarks.figures import Figure, cost_of
from benchmarks.installation import installation
from pm.catalogue.models import Product
from pm.extensions.database import db


def catalogue(postgresql, products=200_000):
    (_, early), (seconds, peak) = (_load(postgresql, count) for count in (products // 10, products))
    yield Figure(f"Loading {products:,} products, peak memory", peak, " MB", f"CSV, in {seconds:.0f} s", at_most=300)
    basis = f"{peak:.0f} and {early:.0f} MB"
    yield Figure(f"The same, against {products // 10:,}", peak / early, "×", basis, at_most=1.1)


def _load(postgresql, count):
    with installation(postgresql) as site:
        with (path := site.folder / "products.csv").open("w", newline="") as file:
            csv.writer(file).writerow(["sku", "product_id", "name", "brand", "url", "categories", "tags"])
            csv.writer(file).writerows(map(_row, range(1, count + 1)))
        cost = cost_of(site.start("products", "import", path, "--source", "shop"))
        assert db.session.scalar(select(func.count()).select_from(Product)) == count
        return cost


def _row(n):
    categories = f"Tools > Family {n % 500}, Sale"
    return f"SKU-{n}", n, f"Product {n}", f"Brand {n % 300}", f"https://shop.example/{n}", categories, "new, heavy"
