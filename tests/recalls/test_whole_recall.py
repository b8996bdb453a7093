"""One recall in Chromium, from its notice to the month's export."""

import csv
from datetime import timedelta
from io import BytesIO
from pathlib import Path

import pytest
from pypdf import PdfReader

from pm import clock
from pm.rules.ruleset import rule_named
from tests.support.admin import make_user
from tests.support.browser import PHONE, WIDE, check_accessibility, sign_in_browser
from tests.support.builders import emails, send, set_settings
from tests.support.commands import pm
from tests.support.delivery import NO_SUCH_USER, about, apply
from tests.support.mailings import load
from tests.support.recalls import answer_path, customer, mail_to, past_buyers

pytestmark = pytest.mark.one_database

NOTICE = {
    "name": "Thinner recall",
    "product": "Thinner, 5 l",
    "brand": "Clearwell",
    "identifiers": "Batch L261, printed on the lid.",
    "sold": "In our shop, from January to March.",
    "hazard": "The can may leak, and its fumes can catch fire.",
    "action": "Put the can outdoors.",
    "remedies": "A new can or a refund.",
    "contact": "Call 0800 000 000 free of charge.",
}


def figures_on(page):
    names = ("affected", "told", "delivered", "answered", "corrected")
    return [tuple(int(text.split()[0]) for text in page.locator(f"#{name} dd").all_inner_texts()) for name in names]


def exported(page, month):
    page.select_option("#month", month)
    with page.expect_download() as download:
        page.click("text=Month as CSV")
    rows = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    return {row["figure"]: (int(row["buyers"]), int(row["units"])) for row in rows}


def test_a_recall_runs_from_its_notice_to_figures_that_outlast_the_log(
    app, admin_page, live_server, mail, configure, monkeypatch
):
    page, month = admin_page, f"{clock.now():%Y-%m}"
    configure(base_url=live_server)
    set_settings(mailing_approval=True)
    past_buyers()
    load("6", customer=customer("eve"))

    page.goto("/notices/new")
    for name, text in NOTICE.items():
        page.fill(f"#{name}", text)
    page.click(".save-bar button")
    page.click("text=Use in a new rule")
    page.fill("#name", "Recall")
    page.fill("#skus", "SOLV-5")
    page.fill("#choices", "replacement, refund")
    with page.expect_navigation():
        page.locator("#name").press("Enter")
    rule_id = rule_named("recall").id

    page.goto(f"/mailings/new?rule={rule_id}")
    page.click("text=Count the buyers")
    page.click("text=Ask for approval")
    page.wait_for_selector("text=Waits for a second user")
    assert emails() == []
    sign_in_browser(page, app, make_user())
    page.reload()
    page.click("text=Approve for 4 buyers")
    page.click("text=Follow the recall")
    page.wait_for_selector("#affected")
    send()
    apply(about(mail_to(mail, "bob")[0], "hard_bounce", NO_SUCH_USER), about(mail_to(mail, "ann")[0], "delivered"))

    page.set_viewport_size(PHONE)
    for name, choice in (("ann", "Replacement"), ("cy", "I no longer own the product")):
        page.goto(answer_path(mail, name))
        check_accessibility(page)
        page.get_by_label(choice).check()
        page.click("text=Send my answer")
        page.wait_for_selector(f"text=Your answer: {choice}")
    page.set_viewport_size(WIDE)

    page.goto(f"/recalls/{rule_id}")
    assert figures_on(page) == [(5, 7), (3, 5), (1, 3), (2, 4), (0, 0)]
    page.click("a:text-is('Remind')")
    page.click("text=Send the reminders")
    page.wait_for_selector("text=The reminders are queued")
    send()
    assert [each.recipients for each in mail.received if each.subject.startswith("Reminder")] == [["eve@example.com"]]

    page.click("a:text-is('Letters')")
    page.wait_for_selector(".letter")
    check_accessibility(page)
    assert [text.split()[0] for text in sorted(page.locator(".letter address").all_inner_texts())] == ["Bob", "Di"]
    assert NOTICE["hazard"] in page.locator(".letter").first.inner_text()
    sheets = [each.extract_text() for each in PdfReader(BytesIO(page.pdf(format="A4"))).pages]
    assert (sum("High Street" in text for text in sheets), any("Mark these" in text for text in sheets)) == (2, False)
    page.click("text=Mark these as reached by post")
    page.wait_for_selector("text=No letters to print")

    page.goto(f"/recalls/{rule_id}/buyers?q=ann@example.com")
    page.click(".grid tbody a")
    page.click("text=All are corrected")
    page.wait_for_selector("text=The units are saved")
    page.goto(f"/recalls/{rule_id}")
    final = [(5, 7), (5, 7), (1, 3), (2, 4), (1, 3)]
    assert figures_on(page) == final
    export = exported(page, month)
    assert (list(export.values())[:5], export["reminded"], export["told_by_post"]) == (final, (1, 1), (2, 2))

    set_settings(log_retention_days=1, proof_retention_days=1)
    later = clock.now() + timedelta(days=40)
    monkeypatch.setattr(clock, "now", lambda: later)
    pm("prune")
    assert emails() == []
    sign_in_browser(page, app, make_user())  # the session has ended meanwhile
    page.reload()
    assert (figures_on(page), exported(page, month)) == (final, export)
