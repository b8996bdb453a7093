import pytest
from playwright.sync_api import expect

from pm.accounts.first_admin import setup_path
from tests.support.admin import PASSWORD
from tests.support.browser import PHONE, WIDE, check_accessibility

pytestmark = pytest.mark.one_database


def test_the_first_admin_is_made_signs_out_and_signs_in_again(page):
    for path, button in ((setup_path(), "Create the account"), ("/users", "Sign in")):
        page.goto(path)
        check_accessibility(page)
        page.screenshot(path=f"/tmp/shot-{button[:4]}.png")
        page.get_by_label("Email address").fill("ann@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name=button).click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("status")).to_have_text("You are signed out.")


def test_the_pages_for_users_and_settings_are_accessible_wide_and_on_a_phone(admin_page):
    paths = ["/users", "/users/new", "/users/roles", "/users/roles/1", "/profile", "/audit", "/stores", "/stores/new"]
    for path in [*paths, "/settings", "/settings/mail-server?preset=Gmail"]:
        for size in (WIDE, PHONE):
            admin_page.set_viewport_size(size)
            assert admin_page.goto(path).ok
            check_accessibility(admin_page)
            admin_page.screenshot(
                path=f"/tmp/shot{path.replace('/', '-').split('?')[0]}-{size['width']}.png", full_page=True
            )
