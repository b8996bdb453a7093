"""Where an order goes, from the addresses that a platform or a file gives."""

from collections.abc import Sequence
from typing import NamedTuple

from babel import Locale

_POSTCODE_AFTER_REGION = ("US", "CA", "AU")
_POSTCODE_ON_ITS_OWN = ("GB", "IE")
_COUNTRY_NAMES = Locale("en").territories


class PostalAddress(NamedTuple):
    name: Sequence[str | None]
    company: str | None
    street: Sequence[str | None]
    postcode: str | None
    city: str | None
    region: str | None
    country: str | None

    @property
    def is_complete(self) -> bool:
        return any(self.street) and bool(self.city or self.postcode)

    def lines(self) -> list[str]:
        country = (self.country or "").upper()
        if country in _POSTCODE_AFTER_REGION:
            place = [_joined(self.city, self.region, self.postcode)]
        elif country in _POSTCODE_ON_ITS_OWN:
            place = [_joined(self.city), _joined(self.postcode)]
        else:
            place = [_joined(self.postcode, self.city)]
        lines = (_joined(*self.name), self.company, *self.street, *place, _COUNTRY_NAMES.get(country))
        return [line for line in lines if line]


def destination(shipping: PostalAddress, billing: PostalAddress) -> PostalAddress:
    """An order of downloads, or one that is picked up, has no shipping address."""
    return shipping if shipping.country else billing


def letter_lines(shipping: PostalAddress, billing: PostalAddress) -> list[str]:
    """A letter about a product goes where the product went. Half an address is none."""
    return next((address.lines() for address in (shipping, billing) if address.is_complete), [])


def _joined(*words: str | None) -> str:
    return " ".join(filter(None, words))
