import pytest
from playwright.sync_api import expect

from tests.support.admin import PASSWORD, make_user
from tests.support.browser import PHONE, WIDE, check_accessibility, check_width
from tests.support.sign_in import code_at, running_provider
from tests.web.admin.accounts.test_forgotten_password import NEW, link_for

pytestmark = pytest.mark.one_database


def check(page):
    page.wait_for_load_state()
    check_accessibility(page)
    page.set_viewport_size(PHONE)
    check_width(page)
    page.set_viewport_size(WIDE)


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def give_password(page, email, password=PASSWORD):
    page.get_by_label("Email address").fill(email)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")


def test_a_user_sets_up_an_app_and_signs_in_with_its_code(app, page):
    email = make_user().email
    page.goto("/profile/two-factor")
    give_password(page, email)
    check(page)
    secret = page.get_by_label("Key for the app").input_value()
    page.get_by_label("Code", exact=True).fill(code_at(secret=secret))
    page.get_by_label("Current password").fill(PASSWORD)
    press(page, "Switch on")
    check(page)
    page.get_by_role("link", name="I have saved them").click()
    press(page, "Sign out")

    page.goto("/profile/two-factor")
    give_password(page, email)
    check(page)
    page.get_by_label("Code").fill(code_at(30, secret))
    press(page, "Sign in")
    expect(page.get_by_text("Recovery codes left: 10.")).to_be_visible()
    check(page)


def test_an_admin_sets_up_a_provider_links_their_account_and_signs_in_through_it(admin_page):
    page = admin_page
    with running_provider() as provider:
        page.goto("/users/single-sign-on")
        typed = {"Name": "Acme ID", "Issuer": provider.issuer, "Client ID": "pm", "Client secret": "a secret"}
        for label, text in typed.items():
            page.get_by_label(label, exact=True).fill(text)
        press(page, "Save")
        page.goto("/profile/single-sign-on")
        check(page)
        page.get_by_label("Current password").fill(PASSWORD)
        press(page, "Link your account")
        page.get_by_placeholder("sub").fill("u-17")
        press(page, "Authorize")
        expect(page.get_by_text("You can now sign in with Acme ID.")).to_be_visible()
        press(page, "Sign out")

        check(page)
        page.get_by_role("link", name="Sign in with Acme ID").click()
        page.get_by_placeholder("sub").fill("u-17")
        press(page, "Authorize")
        expect(page.get_by_role("heading", level=1)).to_have_text("Overview")


def test_a_user_follows_the_mailed_link_and_signs_in_with_the_new_password(page, visitor, mail):
    email = (user := make_user()).email
    page.goto(link_for(user, visitor, mail))
    check(page)
    page.get_by_label("New password").fill(NEW)
    press(page, "Change password")
    give_password(page, email, NEW)
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
