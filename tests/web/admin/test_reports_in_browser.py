import pytest
from playwright.sync_api import expect

from pm.rules.ruleset import rules_by_id
from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import emails, make_rule, make_source, make_template

PAST_ORDERS = b"""order,email,sku,qty,name,date
1,ann@example.com,SOLV-5,9,Solvent 5 l,2026-03-02
1,ann@example.com,GLUE-1,1,Wood glue,2026-03-02
2,bob@example.com,SOLV-5,1,Solvent 5 l,2026-03-12
3,ann@example.com,THINNER-1,2,Thinner,2026-04-01
"""


@pytest.mark.one_database
def test_a_merchant_goes_from_a_loaded_file_through_coverage_and_a_backtest_to_a_saved_rule(admin_page):
    page = admin_page
    make_source()
    template = make_template()
    page.goto("/past-orders")
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": PAST_ORDERS}
    )
    page.get_by_role("button", name="Check the file").click()
    page.get_by_role("button", name="Load 3 orders").click()
    page.get_by_role("link", name="See which products have no rule").click()

    page.get_by_role("row", name="SOLV-5").get_by_role("checkbox").check()
    page.get_by_role("button", name="Start a rule").click()

    page.set_viewport_size(PHONE)
    skus, result = page.locator("#skus"), page.locator("#backtest-result")
    page.locator("#template").select_option(str(template.id))
    skus.fill(f"{skus.input_value()}\nTHINER-1")
    page.get_by_role("button", name="Run the backtest").click()
    expect(result.locator("dd")).to_have_text(["2", "2"])
    expect(result).to_contain_text("Nearest SKU: THINNER-1")

    skus.fill("SOLV-5\nthin")
    page.get_by_role("button", name="THINNER-1").click()
    expect(skus).to_have_value("SOLV-5\nTHINNER-1\n")
    expect(page.get_by_text("The form has changed since")).to_be_visible()
    page.get_by_role("button", name="Run the backtest").click()
    expect(result.locator("dd")).to_have_text(["3", "2"])
    expect(page.get_by_text("The form has changed since")).to_be_hidden()
    page.get_by_role("button", name="Preview order 2").click()
    expect(result.frame_locator("iframe").locator("body")).to_contain_text("Hello")
    expect(result.locator(".mail-subject")).to_contain_text("Order 2")
    check_accessibility(page)
    order_url = result.get_by_role("link", name="2", exact=True).get_attribute("href")

    page.get_by_label("Name", exact=True).fill("Solvents")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("The rule is saved")).to_be_visible()
    assert (emails(), [rule.skus.split() for rule in rules_by_id().values()]) == ([], [["SOLV-5", "THINNER-1"]])

    for path, words in {
        "/coverage?show=covered": "Solvents",
        order_url: "Loading sends nothing",
        "/orders?q=4": "No such order has arrived",
    }.items():
        page.goto(path)
        expect(page.locator("main")).to_contain_text(words)
    check_accessibility(page)


@pytest.mark.one_database
def test_a_backtest_is_marked_as_outdated_by_what_decides_about_reorders(admin_page):
    page = admin_page
    page.goto(f"/rules/{make_rule().id}")
    for change in (page.locator("#unless_reordered").check, lambda: page.locator("#delay").fill("9")):
        page.get_by_role("button", name="Run the backtest").click()
        expect(page.locator("#backtest-result[aria-busy=false]")).to_contain_text("Orders")
        expect(page.locator("#backtest-stale")).to_be_hidden()
        change()
        expect(page.locator("#backtest-stale")).to_be_visible()
