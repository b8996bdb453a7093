import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, WIDE, check_accessibility
from tests.support.builders import emails, make_due, placed, report, send
from tests.support.pictures import image_file
from tests.web.admin.content.test_sections_in_browser import add, press

pytestmark = pytest.mark.one_database


def png(name, width):
    return {"name": f"{name}.png", "mimeType": "image/png", "buffer": image_file(size=(width, 40))}


def give_the_store_a_look(page):
    page.goto("/stores/1")
    shown = page.frame_locator("#preview iframe")
    page.locator("#logo_upload").set_input_files(png("logo", 120))
    expect(shown.locator("img")).to_have_js_property("naturalWidth", 120)
    page.get_by_label("Pick: Colour").fill("#1f5c4a")
    expect(shown.locator(".pm-brand").first).to_have_css("background-color", "rgb(31, 92, 74)")
    page.emulate_media(color_scheme="null")  # else Playwright's own choice wins in every frame
    page.get_by_label("Dark mode").check()
    expect(shown.locator(".pm-card").last).to_have_css("background-color", "rgb(31, 35, 41)")
    page.fill("#footer", "[Contact](https://shop.example/contact)")
    press(page, "Add a footer for a language")
    page.fill("#translations-0-locale", "de")
    page.fill("#translations-0-text", "[Impressum](https://shop.example/impressum)")
    expect(shown.get_by_role("link", name="Impressum")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("The store is saved")).to_be_visible()


def write_template(page):
    page.goto("/templates/new")
    page.fill("#name", "Welcome")
    page.fill("#subject", "Welcome")
    add(page, "Heading").get_by_label("Text", exact=True).fill("Your new kettle")
    add(page, "Picture").locator("[type=file]").set_input_files(png("kettle", 300))
    expect(page.frame_locator("#preview iframe").locator("p img")).to_have_js_property("naturalWidth", 300)
    page.get_by_role("button", name="Add a variant").click()
    page.fill("#variants-0-locale", "de")
    for row, words in zip(page.locator(".translation").all(), ("Willkommen", "Ihr Wasserkocher"), strict=True):
        row.get_by_label("Translation").fill(words)
    press(page, "Save")


def save_rule(page, name):
    page.fill("#name", name)
    press(page, "Save")
    expect(page.get_by_text("The rule is saved and active.")).to_be_visible()


def test_a_branded_email_in_two_languages_and_its_follow_up_each_arrive_once(admin_page, mail):
    page = admin_page
    give_the_store_a_look(page)
    write_template(page)
    page.get_by_role("link", name="Use in a new rule").click()
    page.fill("#skus", "SOLV-*")
    save_rule(page, "Welcome")
    page.get_by_role("link", name="Add a follow-up").click()
    page.select_option("#template", label="Care guide")
    expect(page.locator("#trigger")).to_have_value("email.sent")
    save_rule(page, "Care")

    orders = placed("1"), placed("2", email="jo@example.com", locale="de_DE")
    report(*orders)
    send()
    send()
    assert sorted(each.subject for each in mail.received) == ["Welcome", "Willkommen"]
    for _ in range(2):
        report(*orders)
        make_due()
        send()
    assert (len(emails()), len(mail.received)) == (4, 4)
    by_subject = {each.subject.split()[0]: each for each in mail.received}
    assert by_subject.keys() == {"Welcome", "Willkommen", "How", "Pflegetipps:"}
    for subject, heading, link in (
        ("Welcome", "Your new kettle", "contact"),
        ("Willkommen", "Ihr Wasser", "impressum"),
    ):
        html = by_subject[subject].html
        assert all(each in html for each in (heading, f'href="https://shop.example/{link}"', "cid:logo", "cid:kettle"))

    with page.context.browser.new_page() as reader:
        reader.set_content(by_subject["How"].html)
        for scheme, viewport in (("light", WIDE), ("dark", PHONE)):
            reader.emulate_media(color_scheme=scheme)
            reader.set_viewport_size(viewport)
            check_accessibility(reader)
        expect(reader.locator(".pm-card").last).to_have_css("background-color", "rgb(31, 35, 41)")
