import pytest

from tests.support.builders import make_source
from tests.support.order_files import check

pytestmark = pytest.mark.one_database

HIGH_STREET = ["1 High St", "Leeds", "LS1 1AA"]


@pytest.fixture(autouse=True)
def source(app):
    make_source()


def read(headings, cells, usual="order,email,sku"):
    findings, (order,) = check(f"{usual},{headings}\n1001,ann@example.com,A,{cells}\n")
    return order.snapshot.customer.address, order.snapshot.customer.phone, findings


@pytest.mark.parametrize(
    ("headings", "cells", "address", "phone"),
    [
        (
            "Vorname,Nachname,Straße,Hausnummer,PLZ,Ort,Land,Telefon",
            "Jörg,Müller,Am Markt,3a,1067,Dresden,Deutschland,0351 123",
            ["Jörg Müller", "Am Markt 3a", "01067 Dresden", "Germany"],
            "0351 123",
        ),
        (
            "First Name (Billing),Address 1&2 (Billing),City (Billing),Phone (Billing),"
            "First Name (Shipping),Last Name (Shipping),Address 1&2 (Shipping),City (Shipping)",
            "Ann,2 Low St,York,0113,Bob,Lee,1 High St,Leeds",
            ["Bob Lee", "1 High St", "Leeds"],
            "0113",
        ),
        (
            "buyer-name,buyer-phone-number,ship-address-1,billing_address_1,billing_city",
            "Ann Lee,0113,1 High St,2 Low St,York",
            ["Ann Lee", "2 Low St", "York"],
            "0113",
        ),
        ("address", '"1 High St, Leeds, LS1 1AA"', HIGH_STREET, None),
        ("address", '"1 High St\r\nLeeds\r\nLS1 1AA"', HIGH_STREET, None),
        ("street,city,phone", "1 High St,-,n/a", [], None),
        ("street,street2,city", "1 High St,Flat 2,", [], None),
        ("street,city,street,city", "1 High St,Leeds,2 Low St,York", ["1 High St", "Leeds"], None),
    ],
)
def test_a_file_gives_the_address_for_a_letter_and_the_phone_number(headings, cells, address, phone):
    assert read(headings, cells)[:2] == (address, phone)


def test_shopifys_export_gives_them_as_it_comes():
    headings = "Shipping Name,Shipping Street,Shipping Address1,Shipping Address2,Shipping City,Shipping Zip"
    headings += ",Shipping Province,Shipping Country,Phone"
    cells = """Ann Lee,"1 Elm St, Apt 2",1 Elm St,Apt 2,Boston,'02134-1000,MA,US,'+16175550100"""
    address = ["Ann Lee", "1 Elm St", "Apt 2", "Boston MA 02134-1000", "United States"]
    assert read(headings, cells, "Name,Email,Lineitem sku")[:2] == (address, "+16175550100")


def test_a_phone_number_that_a_spreadsheet_has_cut_is_left_out_and_its_order_loads():
    _, phone, findings = read("phone", "4.91712E+11")
    assert (phone, findings.problems, "phone number cannot be read" in str(findings)) == (None, [], True)
