import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from pm.content.models import Template
from pm.extensions.database import db
from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import placed, report
from tests.support.pictures import image_file

pytestmark = pytest.mark.one_database


def add(page, kind):
    page.get_by_role("group", name="Add a section").get_by_role("button", name=kind, exact=True).click()
    return page.locator(".section-list").get_by_role("group", name=kind, exact=True)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_an_email_is_built_rearranged_and_translated_without_html(admin_page):
    page = admin_page
    report(placed())
    page.set_viewport_size({"width": 1400, "height": 1400})
    page.goto("/templates/new")
    shown = page.frame_locator("#preview iframe").locator("body")
    press(page, "Save")
    expect(page.locator("#name")).to_have_attribute("aria-invalid", "true")
    page.fill("#name", "Care")
    expect(page.locator("#name.is-invalid, #name[aria-invalid], #name-notes .field-error")).to_have_count(0)
    page.fill("#subject", "Take care")

    text = add(page, "Text")
    page.keyboard.type("Keep it dry ")
    for _ in "dry ":
        page.keyboard.press("Shift+ArrowLeft")
    for button in ("Bold", "Italic", "Italic", "Bulleted list"):
        press(text, button)
    press(text, "Insert a variable")
    press(text, "First name")
    expect(text.get_by_label("Text", exact=True)).to_have_value("- Keep it **dry** {{ customer.first_name }}")

    heading = add(page, "Heading")
    page.keyboard.type("{% if %}")
    expect(heading).to_contain_text("Correct line 1")
    heading.get_by_label("Text", exact=True).fill("Hello")
    heading.get_by_role("button", name="Move up").press("Enter")
    expect(heading.get_by_role("button", name="Move up")).to_be_focused()

    picture = add(page, "Picture")
    picture.locator("[type=file]").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": b"no"})
    expect(picture).to_contain_text("is no picture")
    picture.locator("[type=file]").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": image_file()})
    expect(shown.locator("img")).to_have_js_property("naturalWidth", 40)
    picture.locator(".section-name").drag_to(heading, target_position={"x": 40, "y": 8})
    press(add(page, "Divider"), "Remove")
    press(text, "Remove")
    expect(shown).not_to_contain_text("Keep it")
    page.keyboard.press("Enter")
    expect(shown.locator("li")).to_have_text("Keep it dry Ann")
    check_accessibility(page)
    for button, width in (("Phone width", 375), ("Desktop width", 640)):
        press(page, button)
        expect(shown.locator("xpath=..")).to_have_js_property("clientWidth", width)

    page.get_by_role("button", name="Add a variant").click()
    page.fill("#variants-0-locale", "de")
    rows = page.locator(".translation")
    for row, words in zip(rows.all(), ("Pflege", "Hallo", "Trocken halten"), strict=True):
        row.get_by_label("Translation").fill(words)
    expect(shown).to_contain_text("Trocken halten")

    page.locator(".version > summary").first.click()
    heading.get_by_label("Text", exact=True).fill("Welcome")
    add(page, "Warning box").get_by_label("Text", exact=True).fill("Hot")
    page.locator(".version > summary").last.click()
    expect(page.locator("#variants-0-locale")).to_be_in_viewport()
    expect(rows.locator(".badge")).to_have_text(["Out of date", "Missing"])
    press(rows, "It is still right")
    expect(page.locator(".version > summary").last).to_contain_text("1 text to translate")
    page.set_viewport_size(PHONE)
    check_accessibility(page)
    press(page, "Save")
    expect(page.get_by_text("The template is saved")).to_be_visible()

    template = db.session.scalars(select(Template)).one()
    assert [each["type"] for each in template.sections] == ["picture", "heading", "text", "warning"]
    assert template.variants[0]["texts"] == {"heading": {"text": "Hallo"}, "text": {"text": "Trocken halten"}}
    expect(page.locator(".version > summary").last).to_contain_text("1 text to translate")


def test_leaving_the_editor_asks_first_only_while_something_is_unsaved(admin_page):
    page, asked = admin_page, []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))

    def leave():
        with page.expect_event("dialog"):
            page.get_by_role("link", name="Go back").click(no_wait_after=True)

    page.goto("/templates/new?starter=care")
    page.fill("#subject", "{% if %}")
    leave()
    press(page, "Save")
    expect(page.get_by_text("There is a problem")).to_be_visible()
    leave()
    page.fill("#subject", "Care")
    press(page, "Save")
    expect(page.get_by_text("The template is saved")).to_be_visible()
    page.fill("#order_number", "7")
    page.locator(".version > summary").last.click()
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("History of Care guide")
    assert asked == ["beforeunload"] * 2
