import hashlib

import pytest

from pm.extensions.database import db
from pm.outbox.by_hand.changes import resend
from pm.outbox.models import Email
from pm.setup.actions import delete_rule
from tests.support.admin import words_of
from tests.support.builders import (
    PDF,
    make_due,
    make_rule,
    make_template,
    placed,
    report,
    send,
    set_settings,
    the_email,
)
from tests.support.mail import HANG_UP

pytestmark = pytest.mark.one_database


def view(admin):
    return admin.get(f"/log/{the_email().id}")


def verdict(admin):
    return words_of(view(admin).html.css_first(".notice:has(.verdict)"))


def test_the_page_shows_the_snapshot_each_reply_and_what_sent_means(admin, mail):
    make_rule()
    report(placed("1001", "SOLV-5", "OTHER"))
    mail.on["DATA"] = f"451 {'Very long. ' * 20}The end"
    send()
    assert "The last attempt failed. The next is in 5 minutes" in verdict(admin)
    assert "The end" in verdict(admin)
    mail.on.clear()
    make_due()
    send()
    page = view(admin)
    first, second = map(words_of, page.html.css(".timeline li"))
    assert ("451" in first, "queued as 1" in second) == (True, True)
    assert "Sent means that the mail server accepted the message" in page.words
    assert ("Product SOLV-5" in page.words, "Product OTHER" in page.words) == (True, False)


def test_a_diverted_email_is_not_shown_as_the_buyers(admin, mail):
    set_settings(test_mode="on", test_mode_recipient="me@example.com")
    make_rule()
    report(placed())
    assert "it would go to me@example.com" in verdict(admin)
    send()
    assert verdict(admin) == "Test Mode sent this email to me@example.com, and not to the buyer."


def test_a_doubt_is_shown_as_one_also_after_a_resend(admin, mail):
    make_rule()
    report(placed())
    mail.on["DATA"] = HANG_UP
    send()
    assert verdict(admin).startswith("This email may have been delivered.")
    resend(Email.id > 0)
    assert "An attempt for ann@example.com" in verdict(admin)


def test_a_failed_resend_does_not_hide_that_the_buyer_had_the_email(admin, mail):
    make_rule()
    report(placed())
    send()
    resend(Email.id > 0)
    db.session.commit()
    mail.on["RCPT"] = "550 5.1.1 No such user"
    send()
    assert verdict(admin).startswith("This email failed")
    assert "did accept an attempt for ann@example.com" in verdict(admin)


def test_a_held_email_says_why(admin):
    make_rule()
    report(placed())
    assert verdict(admin) == "This email is on hold. No mail server is set."


def test_the_message_is_rendered_anew_and_the_page_says_so(admin):
    template = make_template()
    make_rule(template=template)
    report(placed(customer={"email": "ann@example.com", "first_name": "<b>{{ order.total }}</b>"}))
    page = view(admin)
    assert "Rendered just now" in page.words
    assert "Hello <b>{{ order.total }}</b>" in page.html.css_first(".mail-text").text()
    template.body = "{% if %}"
    assert "The message cannot be shown. The template could not be rendered" in view(admin).words


def test_the_pdfs_that_were_sent_can_be_downloaded_after_their_rule_is_gone(sign_in, mail):
    rule, support = make_rule(pdfs={"Prüfbericht; Größe 2.pdf": PDF}), sign_in("support")
    make_rule("other", skus="OTHER", pdfs={"other.pdf": PDF + b"other"})
    report(placed())
    assert "PDFs that would go today Prüfbericht" in view(support).words
    send()
    delete_rule(rule)
    page = view(support)
    assert "The rule was deleted. PDFs that were sent Prüfbericht; Größe 2.pdf" in page.words
    download = support.get(page.html.css_first("a[href*=pdfs]").attrs["href"])
    assert (download.data, download.mimetype) == (PDF, "application/pdf")
    of_another_rule = hashlib.sha256(PDF + b"other").hexdigest()
    assert support.get(f"/log/{the_email().id}/pdfs/{of_another_rule}").status_code == 404


def test_an_email_that_is_not_in_the_log_is_not_found(admin):
    assert {admin.get(path).status_code for path in ("/log/5", "/log/5/resend", f"/log/{2**63}")} == {404}
