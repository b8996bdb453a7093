import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from pm.documents.models import Document
from pm.extensions.database import db
from pm.outbox.models import Mailing
from pm.rules.models import Rule
from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import line, make_document, make_rule, make_template, placed, report, send

pytestmark = pytest.mark.one_database

PRODUCTS = """sku,name,brand,categories
OS-125,Orbital sander,Tarnby,Tools > Sanders
BS-75,Belt sander,Tarnby,Tools > Sanders
JS-60,Jigsaw,Tarnby,Tools > Saws
"""
# By buyer. As texts, 95 would lie in the range and 1000 outside it.
UNITS = {
    "first": ("OS-125", "PP24-900"),
    "inside": ("BS-75", "PP24-1000"),
    "last": ("OS-125", "PP24-1250"),
    "before": ("OS-125", "PP24-95"),
    "after": ("OS-125", "PP24-1251"),
    "saw": ("JS-60", "PP24-1100"),
    "unknown": ("OS-125", None),
}


def press(within, name):
    within.get_by_role("button", name=name, exact=True).last.click()


def load(page, path, text):
    page.goto(path)
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": text.encode()}
    )
    page.locator("main form .btn-primary").click()


def condition(page, number):
    return page.get_by_role("group", name=f"Condition {number}", exact=True)


def stored(model):
    db.session.commit()
    return db.session.scalars(select(model)).one()


def test_a_catalogue_file_and_a_serial_file_lead_to_a_recall_that_reaches_exactly_one_ranges_buyers(admin_page, mail):
    page = admin_page
    make_template(name="Recall notice")
    report(*(placed(buyer, sku, email=f"{buyer}@example.com") for buyer, (sku, _serial) in UNITS.items()))
    load(page, "/products/import", PRODUCTS)
    expect(page.get_by_text("Products loaded: 3.")).to_be_visible()
    rows = (f"{buyer},{sku},{serial}\n" for buyer, (sku, serial) in UNITS.items() if serial)
    load(page, "/serials", "order,sku,serial\n" + "".join(rows))
    expect(page.get_by_text("Rows loaded: 6.")).to_be_visible()

    page.goto("/rules/new")
    expect(page.get_by_role("button", name="Add a condition")).to_be_hidden()
    page.get_by_label("Name", exact=True).fill("Sander recall")
    page.get_by_label("Template", exact=True).select_option(label="Recall notice")
    page.get_by_text("Choose by category").click()
    press(page, "Add a condition")
    condition(page, 1).get_by_label("Values", exact=True).fill("sand")
    press(page, "Tools > Sanders")
    press(page, "Add a condition")
    serial = condition(page, 2)
    serial.get_by_label("Fact").select_option(label="the serial number")
    serial.get_by_label("Comparison").select_option(label="is in the range")
    serial.get_by_label("First value").fill("PP24-9")
    press(serial, "PP24-900")
    serial.get_by_label("Last value").fill("PP24-1250")
    reading = page.locator("#when-reading")
    expect(reading).to_contain_text(
        "the category is Tools > Sanders and the serial number is from PP24-900 to PP24-1250"
    )
    expect(reading).to_contain_text("not known until the order ships")
    press(page, "Run the backtest")
    expect(page.locator("#backtest-result dd").first).to_have_text("3")
    check_accessibility(page)
    page.get_by_label("Active").uncheck()
    press(page, "Save")
    expect(page.get_by_text("The rule is saved.")).to_be_visible()

    page.goto("/mailings/new")
    page.get_by_label("Rule", exact=True).select_option(str(stored(Rule).id))
    press(page, "Count the buyers")
    expect(page.get_by_text("1 buyer is left out, since their lot or serial number is unknown.")).to_be_visible()
    press(page, "Send to 3 buyers")
    expect(page.get_by_role("heading", name=f"Mailing #{stored(Mailing).id}")).to_be_visible()
    send()
    assert sorted(each.recipients[0] for each in mail.received) == [
        f"{each}@example.com" for each in ("first", "inside", "last")
    ]


def test_stored_conditions_outlast_an_edit_and_a_mistake_is_marked_in_its_group(admin_page):
    when = [
        {"field": "item.brand", "not_in": ["Nut, Bolt", '"Q"', "<b>"], "or_unknown": True},
        {
            "any": [
                {"field": "order.total", "at_least": 0, "at_most": "19.90"},
                {"all": [{"field": "order.attributes.Gift.wrap", "between": ["a", "b"]}]},
            ]
        },
    ]
    page = admin_page
    page.set_viewport_size(PHONE)
    make_rule(when=when)
    page.goto(f"/rules/{stored(Rule).id}")
    press(page, "Add a group")
    press(page, "Save")
    expect(page.locator(".error-summary")).to_contain_text("Condition 3.1: Enter at least one value.")
    expect(page.locator(".wrong")).to_have_attribute("aria-label", "Condition 3.1")
    check_accessibility(page)
    press(condition(page, "3.1"), "Remove the condition")
    press(page, "Save")
    expect(page.get_by_text("The rule is saved")).to_be_visible()
    assert stored(Rule).when == when


def test_a_document_is_chosen_by_a_brand_that_was_sold(admin_page):
    page = admin_page
    report(placed(lines=[line(brand="Clearwell")]))
    page.goto(f"/documents/{make_document().id}")
    page.get_by_text("Choose by category").click()
    press(page, "Add a condition")
    page.get_by_label("Fact").select_option(label="the brand")
    page.get_by_label("Values", exact=True).focus()
    press(page, "Clearwell")
    expect(page.locator("#when-reading")).to_contain_text("the brand is Clearwell")
    check_accessibility(page)
    press(page, "Save")
    expect(page.get_by_text("The document is saved.")).to_be_visible()
    assert stored(Document).when == [{"field": "item.brand", "in": ["Clearwell"]}]
