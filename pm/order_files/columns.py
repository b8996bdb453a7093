"""The columns of a file of orders or of serial numbers, and which of a file's tables holds the orders."""

from collections.abc import Mapping
from typing import IO

from pm.order_files.findings import Findings
from pm.spreadsheets.columns import Columns
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.sheets import tab_separated_lines
from pm.spreadsheets.tables import Table, find_tables
from pm.text import storable, translatable

_UNITS = {
    "lot": "lot lotnumber lotno batch batchnumber batchno charge chargennummer chargennr",
    "serial": "serial serialnumber serialno seriennummer seriennr",
}


def _addressed(words: str, roles: str) -> str:
    """Exports write both `Shipping city` and `City (Shipping)`."""
    return " ".join(f"{role}{word} {word}{role}" for word in words.split() for role in roles.split())


_ADDRESS_PARTS = {
    "company": "company firma",
    "street": "address1 addressline1 address12 street1 street streetaddress straße strasse address adresse anschrift",
    "house_number": "housenumber hausnummer hausnr",
    "street2": "address2 addressline2 street2 adresszusatz",
    "postcode": "postcode postalcode zip zipcode plz postleitzahl",
    "city": "city town ort stadt",
    "region": "statecode state province region",
    "phone": "phone phonenumber telephone telefon telefonnummer",
}
_SHIPPING, _BILLING = "shipping ship delivery liefer", "billing bill buyer customer rechnungs"
CONTACT = {
    "recipient_name": "shippingname shiptoname recipientname fullnameshipping",
    "recipient_first_name": _addressed("firstname", _SHIPPING),
    "recipient_last_name": _addressed("lastname", _SHIPPING),
    # `State` alone is the order's status in Magento.
    **{
        name: f"{_addressed(words, _SHIPPING)} {words.replace(' state ', ' ')}"
        for name, words in _ADDRESS_PARTS.items()
    },
    **{f"billing_{name}": _addressed(words, _BILLING) for name, words in _ADDRESS_PARTS.items()},
}
_FACTS = {
    "country": "shippingcountry shippingcountrycode countrycodeshipping shipcountry lieferland country land",
    "billing_country": "billingcountry billingcountrycode countrycodebilling billcountry rechnungsland",
    "product_id": "productid produktid",
    **_UNITS,
    **CONTACT,
}
_USUAL = {
    "order": "order ordernumber orderno ordernr incrementid bestellnummer bestellnr amazonorderid orderid",
    "email": "email emailaddress customeremail billingemail emailbilling billingemailaddress buyeremail emailadresse",
    "sku": "sku productsku itemsku sellersku artikelnummer artikelnr",
    "qty": "quantityrefund qty quantity qtyordered quantitypurchased itemquantity menge anzahl quantityshipped",
    "name": "productname itemname artikelname name product",
    "date": "date orderdate placedat createdat purchasedate bestelldatum datum",
    "store": "store storecode storeid",
    "locale": "locale language sprache",
    "first_name": "firstname customerfirstname billingfirstname firstnamebilling vorname",
    "last_name": "lastname customerlastname billinglastname lastnamebilling nachname",
    "buyer_name": "buyername customername billingname fullnamebilling",
    "status": "orderstatus bestellstatus status",
    "id": "orderid id entityid",
    "total": "ordertotal ordertotalamount grandtotal gesamtbetrag total",
    **_FACTS,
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
    "currency": "currency",
    "total": "total",
    "payment": "financialstatus",
    "cancelled": "cancelledat",
    "id": "id",
    **_FACTS,
}
COLUMNS = tuple(_USUAL | _SHOPIFY)


class OrderColumns(Columns):
    required = ("order", "email", "sku")
    may_repeat = tuple(CONTACT)

    @property
    def is_shopify(self) -> bool:
        return "name" in self._keys and any(key.startswith("lineitem") for key in self._keys)

    @property
    def is_amazon(self) -> bool:
        return "purchasedate" in self._keys and any(key.endswith("orderitemid") for key in self._keys)

    def wanted(self) -> dict[str, str]:
        return _SHOPIFY if self.is_shopify else _USUAL

    def check(self, row: int) -> None:
        if self.absent_choices:
            message = translatable("No column has the heading %(heading)s.")
            raise Unreadable(message, row, heading=storable(self.absent_choices[0][:80]))
        if not self.positions:
            raise Unreadable(translatable("No row names the columns. Add a first row with order, email and sku."))
        if self.missing:
            message = translatable("These columns are missing: %(missing)s. The row has: %(found)s.")
            missing = ("Lineitem sku" if self.is_shopify and name == "sku" else name for name in self.missing)
            found = ", ".join(filter(None, self.headings[:30]))
            raise Unreadable(message, row, missing=", ".join(missing), found=found)
        self.check_unique(row)


class SerialColumns(Columns):
    required = ("order", "sku")

    def wanted(self) -> dict[str, str]:
        return {name: _USUAL[name] for name in self.required} | _UNITS

    @property
    def missing(self) -> list[str]:
        return super().missing + ([] if self.positions.keys() & _UNITS else ["serial / lot"])


class CorrectionColumns(Columns):
    required = ("order",)

    def wanted(self) -> dict[str, str]:
        units = "unitscorrected units einheiten qty quantity menge anzahl"
        return {name: _USUAL[name] for name in ("order", "sku", "serial")} | {"units": units}


def find_orders(file: IO[bytes], chosen: Mapping[str, str] | None, findings: Findings) -> Table[OrderColumns]:
    """Notes the headings in the findings even if some are missing, so that the user can say what they hold."""
    found = find_tables(file, lambda cells: OrderColumns(cells, chosen))
    if not found:
        raise Unreadable(translatable("The file is empty. Export the orders again."))
    if len(complete := [table.sheet.name for table in found if not table.columns.missing]) > 1:
        message = translatable("There are several tables of orders: %(names)s. Load each from a file of its own.")
        raise Unreadable(message, names=storable(", ".join(complete))[:500])
    table = max(found, key=lambda table: table.columns.fit)
    if table.columns.positions:  # otherwise the row may be a buyer's
        findings.columns, findings.unused_columns = table.columns.used, table.columns.unused
    findings.headings = list(dict.fromkeys(filter(None, table.columns.headings)))
    findings.unused_sheets = [storable(each.sheet.name[:80]) for each in found if each is not table]
    table.columns.check(table.header_row)
    if table.columns.is_amazon and table.separator == "\t":
        table.read = tab_separated_lines
    return table
