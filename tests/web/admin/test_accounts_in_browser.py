import pytest
from playwright.sync_api import expect

from pm.accounts.first_admin import setup_path
from tests.support.admin import PASSWORD

pytestmark = pytest.mark.one_database


def test_the_first_admin_is_made_signs_out_and_signs_in_again(page):
    for path, button in ((setup_path(), "Create the account"), ("/users", "Sign in")):
        page.goto(path)
        page.get_by_label("Email address").fill("ann@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name=button).click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("status")).to_have_text("You are signed out.")
