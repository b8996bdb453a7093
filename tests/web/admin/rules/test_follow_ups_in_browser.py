from playwright.sync_api import expect

from tests.support.browser import check_accessibility
from tests.support.builders import make_follow_up, make_rule, placed, report, send


def test_choosing_the_trigger_makes_an_optional_follow_up_that_joins_the_timeline(admin_page, mail):
    page, first = admin_page, make_rule(name="Manual")
    make_follow_up("refill", name="Refill reminder", delay_minutes=90 * 1440, unless_reordered=True)
    report(placed("1"), placed("2", email="bob@example.com"))
    send()
    page.goto("/rules/new")
    expect(page.locator("#after")).to_be_hidden()
    page.fill("#name", "Care tips")
    page.select_option("#trigger", "email.sent")
    page.select_option("#after", "solvents")
    page.fill("#delay", "7")
    page.select_option("#delay_unit", "days")
    page.select_option("#template", str(first.template_id))
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#timeline b")).to_have_text(["Manual", "Care tips", "Refill reminder"])
    expect(page.locator("#optional")).to_be_checked()
    check_accessibility(page)

    page.get_by_role("link", name="Add a follow-up").click()
    page.select_option("#template", "new-refill")
    expect(page.locator("#unless_reordered")).to_be_checked()
    assert [page.input_value(each) for each in ("#trigger", "#delay", "#delay_unit")] == ["email.sent", "90", "days"]
