"""A billing or shipping address. Each platform's subclass says which of the fields it names differently."""

from collections.abc import Sequence

from pm.intake.platforms.schemas.fields import Words
from pm.orders.postal import PostalAddress
from pm.orders.schema import Reported


class Person(Reported):
    email: Words = None
    first_name: Words = None
    last_name: Words = None
    phone: Words = None


class ShopAddress(Person):
    company: Words = None
    address_1: Words = None
    address_2: Words = None
    postcode: Words = None
    city: Words = None
    region: Words = None
    region_code: Words = None
    country: Words = None

    @property
    def street_lines(self) -> Sequence[str | None]:
        return self.address_1, self.address_2

    @property
    def postal(self) -> PostalAddress:
        name, region = (self.first_name, self.last_name), self.region_code or self.region
        return PostalAddress(name, self.company, self.street_lines, self.postcode, self.city, region, self.country)
