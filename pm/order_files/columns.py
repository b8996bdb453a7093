"""Which of a file's columns is which."""

import unicodedata
from collections.abc import Sequence

from pm.spreadsheets.problems import Unreadable
from pm.text import one_line, storable, translatable

REQUIRED = ("order", "email", "sku")

# Headings by preference, in lower case and with nothing but their letters and digits.
_USUAL = {
    "order": "order ordernumber orderno ordernr incrementid bestellnummer bestellnr orderid",
    "email": "email emailaddress customeremail billingemail buyeremail emailadresse",
    "sku": "sku productsku itemsku artikelnummer artikelnr",
    "qty": "qty quantity qtyordered itemquantity menge anzahl",
    "name": "productname itemname artikelname name product",
    "date": "date orderdate placedat createdat purchasedate bestelldatum datum",
    "store": "store storecode storeid",
    "locale": "locale language sprache",
    "first_name": "firstname customerfirstname billingfirstname vorname",
    "last_name": "lastname customerlastname billinglastname nachname",
    "id": "orderid id entityid",
}
_SHOPIFY = {
    "order": "name",
    "email": "email",
    "sku": "lineitemsku",
    "qty": "lineitemquantity",
    "name": "lineitemname",
    "price": "lineitemprice",
    "date": "createdat",
    "store": "store",
    "locale": "locale",
    "buyer_name": "billingname",
    "recipient_name": "shippingname",
    "currency": "currency",
    "total": "total",
    "payment": "financialstatus",
    "cancelled": "cancelledat",
    "id": "id",
}


class Columns:
    """What a row would say if it were the header."""

    def __init__(self, cells: Sequence[object]) -> None:
        self.headings = [one_line(storable(str(cell)[:80])) for cell in cells]
        self._keys = [
            "".join(filter(str.isalnum, unicodedata.normalize("NFKC", each))).lower() for each in self.headings
        ]
        self.is_shopify = "name" in self._keys and any(key.startswith("lineitem") for key in self._keys)
        self.positions: dict[str, int] = {}
        for name, keys in (_SHOPIFY if self.is_shopify else _USUAL).items():
            found = (self._keys.index(key) for key in keys.split() if key in self._keys)
            if (position := next((each for each in found if each not in self.positions.values()), None)) is not None:
                self.positions[name] = position

    @property
    def missing(self) -> list[str]:
        return [name for name in REQUIRED if name not in self.positions]

    @property
    def fit(self) -> tuple[int, int]:
        return -len(self.missing), len(self.positions)

    @property
    def used(self) -> dict[str, str]:
        return {name: self.headings[position] for name, position in self.positions.items()}

    @property
    def unused(self) -> list[str]:
        return [each for position, each in enumerate(self.headings) if each and position not in self.positions.values()]

    def check(self, row: int) -> None:
        if not self.positions:
            raise Unreadable(translatable("No row names the columns. Add a first row with order, email and sku."))
        if self.missing:
            message = translatable("These columns are missing: %(missing)s. The row has: %(found)s.")
            missing = ("Lineitem sku" if self.is_shopify and name == "sku" else name for name in self.missing)
            found = ", ".join(filter(None, self.headings[:30]))
            raise Unreadable(message, row, missing=", ".join(missing), found=found)
        for position in self.positions.values():
            if self._keys.count(self._keys[position]) > 1:
                message = translatable("Two columns are called %(heading)s. Rename or delete one.")
                raise Unreadable(message, row, heading=self.headings[position])
