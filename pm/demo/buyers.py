"""The demo's catalogue, and the orders that its made-up buyers place."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from threading import Event
from typing import Any

import httpx

logger = logging.getLogger("pm.demo")
SOURCE = "demo-shop"
SECRET = "demo-secret-for-loopback-only"


@dataclass(frozen=True)
class Product:
    names: dict[str, str]  # by store
    price: str


CATALOGUE = {
    "SOLV-1": Product({"default": "Brush cleaner, 1 l", "de": "Pinselreiniger, 1 l"}, "8.90"),
    "SOLV-5": Product({"default": "Thinner, 5 l", "de": "Verdünner, 5 l"}, "24.90"),
    "OIL-750": Product({"default": "Hardwax oil, 750 ml", "de": "Hartwachsöl, 750 ml"}, "29.50"),
    "SANDER-125": Product({"default": "Orbital sander 125", "de": "Exzenterschleifer 125"}, "119.00"),
    "BOARD-OAK": Product({"default": "Oak chopping board", "de": "Schneidebrett, Eiche"}, "45.00"),
    "BRUSH-50": Product({"default": "Flat brush, 50 mm", "de": "Flachpinsel, 50 mm"}, "6.40"),
}
BUYERS = (("Ann", "default"), ("Jonas", "de"), ("Priya", "default"), ("Lena", "de"), ("Tom", "default"))
_FIRST_BASKETS = (
    ("SOLV-5", "BRUSH-50"),
    ("SOLV-1", "OIL-750"),
    ("SANDER-125",),
    ("BRUSH-50",),
    ("BOARD-OAK", "OIL-750"),
)


def order_of(number: int, buyer: tuple[str, str], skus: Sequence[str]) -> dict[str, Any]:
    name, store = buyer
    return {
        "id": str(number),
        "store": store,
        "total": str(sum(Decimal(CATALOGUE[sku].price) for sku in skus)),
        "customer": {"email": f"{name.lower()}@example.com", "first_name": name, "last_name": "Example"},
        "lines": [
            {"id": str(position), "sku": sku, "name": CATALOGUE[sku].names[store], "price": CATALOGUE[sku].price}
            for position, sku in enumerate(skus, start=1)
        ],
    }


def place_first_orders(base_url: str, stop: Event) -> None:
    """Over HTTP, as a shop would, once the web process answers."""
    with httpx.Client(base_url=base_url, headers={"Authorization": f"Bearer {SECRET}"}, trust_env=False) as shop:
        for number, (buyer, skus) in enumerate(zip(BUYERS, _FIRST_BASKETS, strict=True), start=1001):
            event = {"type": "order.placed", "order": order_of(number, buyer, skus)}
            while not stop.wait(0.2):
                try:
                    queued = shop.post("/api/v1/events", json=event).raise_for_status().json()["results"][0]["queued"]
                except httpx.HTTPError:
                    continue
                logger.info("Order %s arrived with %s. Queued: %s", number, ", ".join(skus), ", ".join(queued) or "–")
                break
