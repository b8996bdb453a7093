"""The columns of an order file, and which of a file's tables holds the orders."""

from typing import IO

from pm.spreadsheets.columns import Columns
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.tables import Table, find_tables
from pm.text import storable, translatable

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


class OrderColumns(Columns):
    required = ("order", "email", "sku")

    @property
    def is_shopify(self) -> bool:
        return "name" in self._keys and any(key.startswith("lineitem") for key in self._keys)

    def wanted(self) -> dict[str, str]:
        return _SHOPIFY if self.is_shopify else _USUAL

    def check(self, row: int) -> None:
        if not self.positions:
            raise Unreadable(translatable("No row names the columns. Add a first row with order, email and sku."))
        if self.missing:
            message = translatable("These columns are missing: %(missing)s. The row has: %(found)s.")
            missing = ("Lineitem sku" if self.is_shopify and name == "sku" else name for name in self.missing)
            found = ", ".join(filter(None, self.headings[:30]))
            raise Unreadable(message, row, missing=", ".join(missing), found=found)
        self.check_unique(row)


def find_orders(file: IO[bytes]) -> Table[OrderColumns]:
    found = find_tables(file, OrderColumns)
    if not found:
        raise Unreadable(translatable("The file is empty. Export the orders again."))
    if len(complete := [table.sheet.name for table in found if not table.columns.missing]) > 1:
        message = translatable("There are several tables of orders: %(names)s. Load each from a file of its own.")
        raise Unreadable(message, names=storable(", ".join(complete))[:500])
    table = max(found, key=lambda table: table.columns.fit)
    table.columns.check(table.header_row)
    return table
