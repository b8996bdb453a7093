import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, check_accessibility
from tests.support.builders import make_rule, make_store, placed, report, send
from tests.support.mailings import pdf

pytestmark = pytest.mark.one_database


def file(name, label):
    return {"name": name, "mimeType": "application/pdf", "buffer": pdf(label)}


def press(page, name, role="button"):
    """Checks the page that it leads to."""
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()
    check_accessibility(page)


def test_sheets_are_uploaded_sent_by_language_revised_mailed_to_past_buyers_and_found_in_the_proof(admin_page, mail):
    page = admin_page
    make_store("de", locale="de_DE")
    make_rule(name="Safety sheets", document_kinds=["safety"])
    page.goto("/documents")
    press(page, "Upload many", "link")
    more_than_one_request = [file(f"WAX_{number}.pdf", "wax") for number in range(50)]
    sheets = [file("SOLV-5_de.pdf", "de 1"), file("solv-5_EN.pdf", "en 1")]
    page.get_by_label("PDFs").set_input_files([*more_than_one_request, *sheets])
    press(page, "Upload and preview")
    expect(page.get_by_role("row", name="SOLV-5_de.pdf")).to_contain_text("German")
    press(page, "Save 52 files")

    report(placed("1", email="jana@example.de", store="de"), placed("2", email="ann@example.com"))
    send()
    assert {each.recipients[0]: each.attachments for each in mail.received} == {
        "jana@example.de": {"SOLV-5_de.pdf": pdf("de 1")},
        "ann@example.com": {"solv-5_EN.pdf": pdf("en 1")},
    }

    page.get_by_role("link", name="SOLV-5").click()
    page.get_by_label("PDF").set_input_files(file("SOLV-5_de.pdf", "de 2"))
    page.get_by_label("Language").fill("de")
    press(page, "Upload")
    press(page, "Mail buyers who had an older revision", "link")
    press(page, "Count the buyers")
    expect(page.frame_locator("mail-frame iframe").get_by_text("Hello Ann")).to_be_visible()
    press(page, "Send to 1 buyer")
    send()
    expect(page.get_by_text("Finished")).to_be_visible()
    assert [(each.recipients, each.attachments) for each in mail.received[2:]] == [
        (["jana@example.de"], {"SOLV-5_de.pdf": pdf("de 2")})
    ]
    press(page, "Mailings", "link")

    page.get_by_text("Reports", exact=True).click()
    press(page, "Proof", "link")
    page.get_by_label("Buyer's address").fill("jana")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("td[data-label=Revision]")).to_have_text(["2", "1"])
    with page.expect_download() as download:
        page.get_by_role("link", name="SOLV-5_de.pdf").last.click()
    assert download.value.path().read_bytes() == pdf("de 1")
    page.set_viewport_size(PHONE)
    press(page, re.compile("^1$"), "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("Proof of sending for order 1")
