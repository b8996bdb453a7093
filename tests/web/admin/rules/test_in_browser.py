import pytest
from playwright.sync_api import expect

from pm.documents.pdfs import MAX_PDF_BYTES
from tests.support.admin import PASSWORD, make_user
from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import PDF, emails, make_rule, make_template, placed, report, secret_of, send

pytestmark = pytest.mark.one_database


def pdf(name, content=PDF):
    return {"name": name, "mimeType": "application/pdf", "buffer": content}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def sign_in(page):
    make_user(email="owner@example.com")
    page.goto("/login")
    page.get_by_label("Email address").fill("owner@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


def write_template(page):
    follow(page, "Templates")
    follow(page, "New template")
    page.get_by_label("Name", exact=True).fill("Safety sheet")
    page.get_by_label("Written as").select_option("html")
    page.get_by_label("Subject", exact=True).fill("Your sheet for order ")
    press(page, "Insert a variable")
    page.get_by_role("button", name="Order number").click()
    page.get_by_label("Body").fill("<p style='color: red'>Hello {{ customer.first_name }}</p>")
    expect(page.frame_locator("mail-frame iframe").get_by_text("Hello Ann")).to_have_css("color", "rgb(255, 0, 0)")
    press(page, "Save")
    expect(page.get_by_text("The template is saved.")).to_be_visible()


def write_rule(page):
    follow(page, "Use in a new rule")
    page.get_by_label("Name", exact=True).fill("Solvents")
    page.locator("#skus").fill("SOLV-*\nTHINNER-1")
    expect(page.get_by_text("2 patterns read.")).to_be_visible()
    page.get_by_label("Attach PDFs").set_input_files(pdf("sheet.pdf"))
    expect(page.get_by_role("checkbox", name="Attach sheet.pdf")).to_be_checked()


def test_a_merchant_writes_and_tests_a_rule_and_then_finds_and_resends_its_email(page, mail):
    report(placed("1000"))
    sign_in(page)
    write_template(page)
    write_rule(page)

    press(page, "Send Test")
    expect(page.get_by_text("A test on order 1000 is sent to owner@example.com.")).to_be_visible()
    assert (mail.only.subject, mail.only.attachments) == ("Your sheet for order 1000", {"sheet.pdf": PDF})
    assert emails() == []
    press(page, "Save")
    expect(page.get_by_text("The rule is saved and active.")).to_be_visible()

    event = placed("1001", email="bob@example.com")
    assert page.request.post("/api/v1/events", data=event, headers={"Authorization": f"Bearer {secret_of()}"}).ok
    send()
    follow(page, "Email log")
    page.get_by_role("main").get_by_role("searchbox").fill("bob@")
    press(page, "Filter")
    expect(page.get_by_role("row").filter(has_text="bob@example.com")).to_contain_text("Sent")
    follow(page, "Resend")
    press(page, "Resend")
    expect(page.locator("main [role=status].alert-success")).to_be_visible()
    send()
    assert mail.recipients == ["owner@example.com", "bob@example.com", "bob@example.com"]
    assert (len(emails()), mail.received[-1].attachments) == (1, {"sheet.pdf": PDF})


def test_on_a_phone_the_form_shows_only_what_is_on_and_loses_nothing_typed(admin_page, mail):
    page = admin_page
    report(placed())
    page.set_viewport_size(PHONE)
    page.goto("/rules")
    check_accessibility(page)
    page.get_by_role("link", name="Care guide").click()
    page.locator("#skus").fill("SOLV-5")

    expect(page.locator("#block")).to_be_hidden()
    page.get_by_label("Show success block").check()
    page.get_by_label("Send email").uncheck()
    expect(page.locator("#block")).to_be_visible()
    expect(page.locator("#trigger")).to_be_hidden()
    page.get_by_label("Send email").check()
    page.locator("#block").select_option("new")

    expect(page.locator("#subject")).to_be_hidden()
    page.locator("#template").select_option("new")
    page.locator("#subject").fill("Mine")
    page.locator("#template").select_option("new-recall")
    expect(page.locator(".mail-subject")).to_contain_text("Safety recall")
    expect(page.locator("#active")).not_to_be_checked()
    press(page, "Text")
    page.locator("#template").select_option("new-care")
    expect(page.locator("#subject")).to_have_value("Mine")
    expect(page.locator("#active")).to_be_checked()
    expect(page.locator("#optional")).to_be_checked()
    expect(page.get_by_text("2. Let it dry fully")).to_be_visible()

    page.locator("#attachments").set_input_files(pdf("notes.pdf", b"plain text"))
    expect(page.get_by_text("notes.pdf is not a PDF")).to_be_visible()
    page.evaluate(CHOOSE_FILE_OF_SIZE, MAX_PDF_BYTES + 1)
    expect(page.get_by_text("are larger than the limit of 20 MB")).to_be_visible()

    page.get_by_label("Send a test to").press("Enter")
    expect(page.locator("#test-result")).to_be_in_viewport()
    assert mail.only.subject == "How to look after your Product SOLV-5"
    check_accessibility(page)


CHOOSE_FILE_OF_SIZE = """size => {
    const chosen = new DataTransfer();
    chosen.items.add(new File([new Uint8Array(size)], "huge.pdf"));
    Object.assign(document.getElementById("attachments"), { files: chosen.files })
        .dispatchEvent(new Event("change", { bubbles: true }));
}"""


def test_the_preview_follows_the_open_variant_and_runs_no_script_of_the_template(admin_page):
    page = admin_page
    script = "<img src='data:,' onerror='parent.document.title = 1'>"
    template = make_template(variants=[{"locale": "de", "body": f"<p>Guten Tag</p>{script}"}])
    make_rule(template=template)
    report(placed())

    page.goto(f"/templates/{template.id}")
    expect(page.frame_locator("mail-frame iframe").get_by_text("Hello Ann")).to_be_visible()
    with page.expect_console_message(lambda message: "Blocked script execution" in message.text):
        page.get_by_text("Variant for German (de)").click()
    expect(page.frame_locator("mail-frame iframe").get_by_text("Guten Tag")).to_be_visible()
    assert page.title().endswith("Product Messaging")
    page.problems[:] = [problem for problem in page.problems if "Blocked script execution" not in problem]
