import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import make_rule
from tests.support.packages import read_code
from tests.support.shops import connect, deliver, shopify_order, woo_order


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
    page.get_by_text("Without the package").click()
    page.get_by_role("button", name="Make an embed secret").click()
    assert "/api/v1/embed.js" in page.input_value("#embed-code")
    check_accessibility(page)


@pytest.mark.one_database
def test_a_merchant_downloads_the_package_copies_the_code_and_sees_the_green_light(admin_page, client):
    page = admin_page
    page.goto(f"/sources/{connect('woocommerce').id}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the plugin").click()
    assert download.value.suggested_filename.startswith("product-messaging-woocommerce-")
    page.get_by_role("button", name="Show the connection code").click()
    secret = read_code(page.get_by_label("Connection code").input_value())["secret"]
    check_accessibility(page)
    client.post("/api/v1/package/heartbeat", json={"version": "1.0.0"}, headers={"Authorization": f"Bearer {secret}"})
    page.set_viewport_size(PHONE)
    page.get_by_role("link", name="Look again").last.click()
    expect(page.locator("#package .bg-success-subtle")).to_have_text("Connected")
    check_accessibility(page)


@pytest.mark.one_database
def test_a_merchant_who_pasted_a_wrong_secret_finds_and_mends_it_on_the_sources_page(admin_page, client):
    def paste_and_order(secret):
        page.get_by_label("Shopify's secret").fill(secret)
        page.get_by_role("button", name="Save the secret").click()
        expect(page.get_by_text("The secret is saved")).to_be_visible()
        deliver(client, "shopify", "orders/create", shopify_order(), "what-shopify-signs-with")
        page.reload()

    page = admin_page
    make_rule()
    page.goto(f"/sources/{connect('shopify').id}")
    paste_and_order("what-shopify-signs")
    alarm = page.locator(".alert-danger", has_text="1 notification with a wrong signature")
    expect(alarm).to_contain_text("Copy the secret again")
    expect(page.get_by_text("Nothing has come")).to_have_count(0)
    check_accessibility(page)
    alarm.get_by_role("link", name="Paste the secret").click()
    expect(page.get_by_label("Shopify's secret")).to_be_focused()
    paste_and_order("what-shopify-signs-with")
    expect(page.get_by_text("Email queued for: solvents")).to_be_visible()
    expect(page.get_by_text("wrong signature")).to_have_count(0)
