import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import make_rule
from tests.support.shops import connect, deliver, woo_order


@pytest.mark.one_database
def test_a_merchant_connects_a_shop_and_sees_that_it_works(admin_page, client):
    page = admin_page
    make_rule()
    others = [f"/sources/{connect(kind).id}" for kind in ("shopify", "api", "magento")]
    page.goto("/sources")
    page.get_by_role("link", name="Connect a shop").click()
    page.get_by_label("WooCommerce").check()
    page.get_by_label("Name").fill("Tools")
    page.get_by_label("Code").fill("woocommerce")
    check_accessibility(page)
    page.get_by_role("button", name="Continue").click()

    secret = page.locator("#new-secret").input_value()
    deliver(client, "woocommerce", "order.created", woo_order(created=7200), secret)
    deliver(client, "woocommerce", "order.created", {"id": 8}, secret)
    page.set_viewport_size(PHONE)
    page.locator(".back-link").click()
    check_accessibility(page)
    page.get_by_role("link", name="Tools", exact=True).last.click()
    expect(page.get_by_text("Email queued for: solvents")).to_be_visible()
    check_accessibility(page)
    page.get_by_role("link", name="View and replay").click()
    check_accessibility(page)
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_text("could now be read: 0 of 1")).to_be_visible()
    check_accessibility(page)
    for path in others:
        page.goto(path)
        check_accessibility(page)
    page.get_by_role("button", name="Make an embed secret").click()
    assert page.input_value("#embed-secret") in page.input_value("#embed-code")
    check_accessibility(page)
