import pytest
from playwright.sync_api import expect

from pm.jobs.background_tasks import loads
from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import make_source

pytestmark = pytest.mark.one_database

FILE = """Order;E-Mail;SKU;Quantity;Name;Date;Notes
1001;ann@example.com;SOLV-5;2;Solvent 5 l;03/04/2026;
1001;ann@example.com;00750;1,5;Rope;03/04/2026;
1002;;THINNER-1;1;Thinner;05/04/2026;by phone
"""


def test_a_file_is_uploaded_asked_about_previewed_and_loaded_while_its_page_follows(admin_page, monkeypatch):
    page = admin_page
    make_source()
    page.set_viewport_size(PHONE)
    page.goto("/past-orders")
    page.get_by_label("File").set_input_files({"name": "orders.csv", "mimeType": "text/csv", "buffer": FILE.encode()})
    page.get_by_role("button", name="Check the file").click()
    page.get_by_label("The day").check()
    check_accessibility(page)
    page.get_by_role("button", name="Check again").click()
    expect(page.get_by_role("row", name="00750")).to_contain_text("Apr 3, 2026")

    monkeypatch.setattr("pm.order_files.actions.SMALL_FILE_BYTES", 0)
    page.get_by_role("button", name="Load 2 orders").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    check_accessibility(page)
    loads.step(*loads.due())
    expect(page.get_by_role("heading", name="The orders are loaded")).to_be_visible()
    check_accessibility(page)
