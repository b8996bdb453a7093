import pytest
from playwright.sync_api import expect

from tests.support.builders import PDF, emails, make_rule, placed, report, send

pytestmark = pytest.mark.one_database


def test_an_agent_finds_a_failed_email_corrects_its_address_and_resends_it(admin_page, mail):
    page = admin_page
    make_rule(name="Safety sheet", pdfs={"sheet.pdf": PDF})
    report(placed("1001", email="ann@exmple.com"), placed("1002", email="bob@example.com"))
    mail.on["RCPT"] = lambda address: "550 5.1.2 No such domain" if "exmple" in address else None
    send()

    page.goto("/")
    page.get_by_role("searchbox").fill("#1001")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Open in the list").last.click()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("td.address")).to_have_text("ann@exmple.comAnn Lee")
    page.get_by_role("link", name="View", exact=True).click()
    expect(page.locator(".verdict")).to_contain_text("This email failed")
    expect(page.frame_locator("mail-frame iframe").get_by_text("Hello Ann")).to_be_visible()

    page.get_by_role("link", name="Resend").click()
    page.get_by_label("Send to").fill("ann@example.com")
    page.get_by_role("button", name="Resend").click()
    expect(page.get_by_role("status")).to_have_text("1 email is queued to go now.")
    send()
    assert mail.recipients == ["bob@example.com", "ann@example.com"]

    page.goto("/log")
    page.get_by_role("button", name="All matching (2)").click()
    page.get_by_role("link", name="Cancel all matching").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("There is nothing to cancel")
    page.get_by_role("link", name="Go back").click()

    page.get_by_label("Select all rows of this page").check()
    page.get_by_role("button", name="Resend selected").click()
    page.get_by_role("button", name="Resend 2 emails").click()
    expect(page.get_by_role("status")).to_have_text("2 emails are queued to go now.")
    assert [email.status for email in emails()] == ["pending", "pending"]
