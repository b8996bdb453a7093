"""The demo's made-up buyers, and what they buy."""

from dataclasses import dataclass
from random import Random

from pm.demo.catalogue import CATALOGUE, STORES

_FIRST_NAMES = {
    "default": ("Ann", "Priya", "Tom", "Maya", "Owen", "Grace", "Luis", "Hana", "Sam", "Nora", "Theo", "Amara"),
    "de": ("Jonas", "Lena", "Felix", "Mia", "Emre", "Clara", "Paul", "Greta", "Anton", "Ida"),
}
_LAST_NAMES = {
    "default": ("Lee", "Carter", "Shah", "Brooks", "Okafor", "Reed", "Rivera", "Walsh", "Sato", "Turner", "Hale"),
    "de": ("Weber", "Brandt", "Keller", "Vogel", "Kaya", "Sommer", "Winter", "Lorenz", "Albrecht"),
}


@dataclass(frozen=True)
class Buyer:
    store: str
    first_name: str
    last_name: str
    email: str


def some_buyer(chance: Random, store: str | None = None, domain: str = "example.com") -> Buyer:
    store = store or chance.choices(STORES, weights=(3, 2))[0]
    first, last = chance.choice(_FIRST_NAMES[store]), chance.choice(_LAST_NAMES[store])
    return Buyer(store, first, last, f"{first}.{last}@{domain}".lower())


def some_basket(chance: Random) -> list[str]:
    weights = [product.popularity for product in CATALOGUE.values()]
    return list(dict.fromkeys(chance.choices(list(CATALOGUE), weights, k=chance.choice((1, 1, 2, 2, 3)))))
