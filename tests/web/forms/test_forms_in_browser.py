import pytest
from playwright.sync_api import expect

from tests.support.admin import PASSWORD, make_user
from tests.support.browser import check_accessibility, sign_in_browser
from tests.support.builders import PDF, make_rule

pytestmark = pytest.mark.one_database


def test_a_rule_and_its_upload_outlast_the_session(app, page):
    rule, user = make_rule(), make_user()
    sign_in_browser(page, app, user)
    page.goto(f"/rules/{rule.id}", wait_until="networkidle")
    page.context.clear_cookies()
    page.fill("#name", "Mine")
    page.set_input_files("#attachments", {"name": "sheet.pdf", "mimeType": "application/pdf", "buffer": PDF})
    page.get_by_role("button", name="Save").click()
    page.fill("#email", user.email)
    page.fill("#password", PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#name")).to_have_value("Mine")
    check_accessibility(page)
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_text("The rule is saved")).to_be_visible()
    expect(page.locator(".files a")).to_have_text(["sheet.pdf"])


def test_the_result_of_a_connection_test_goes_when_a_field_changes(admin_page, mail, configure):
    configure(smtp_url=None)
    admin_page.goto("/settings/mail-server")
    admin_page.get_by_label("Encryption").select_option("plain")
    admin_page.fill("#host", "127.0.0.1")
    admin_page.fill("#port", str(mail.port))
    admin_page.get_by_role("button", name="Test the connection").click()
    expect(admin_page.get_by_text("The connection works")).to_be_visible()
    admin_page.fill("#port", "25")
    expect(admin_page.get_by_text("The connection works")).to_have_count(0)
