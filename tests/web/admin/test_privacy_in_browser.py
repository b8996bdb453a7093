import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import make_rule, placed, report, send, the_email


@pytest.mark.one_database
def test_a_buyer_opts_out_and_an_admin_sees_it_then_exports_and_erases_them(admin_page, mail, configure, live_server):
    page = admin_page
    page.set_viewport_size(PHONE)
    configure(base_url=live_server)
    make_rule(optional=True)
    report(placed())
    send()

    page.goto(mail.only.message["List-Unsubscribe"].strip("<>"))
    page.get_by_role("button", name="Unsubscribe").click()
    expect(page.get_by_role("heading")).to_have_text("You are unsubscribed")

    page.goto("/suppressions")
    expect(page.locator("tbody")).to_contain_text("The buyer unsubscribed")

    page.goto("/privacy")
    page.get_by_label("Buyer's email address").fill("ann@example.com")
    page.get_by_role("button", name="Look up").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert json.loads(download.value.path().read_bytes())["orders"][0]["last_name"] == "Lee"
    check_accessibility(page)
    page.get_by_role("button", name="Erase").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Erase ann@example.com?")
    page.get_by_role("button", name="Erase").click()
    expect(page.get_by_role("status")).to_contain_text("The buyer's data is erased.")
    assert the_email().recipient == ""
