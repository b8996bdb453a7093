import pytest
from sqlalchemy import select

from pm.accounts.models import AuditEntry
from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend_to
from pm.outbox.suppression import suppress
from tests.support.admin import errors_of, words_of
from tests.support.builders import PDF, emails, make_rule, placed, report, send, shipped, the_email
from tests.support.shops import connect, deliver, shopify_order

ANN = "ann@example.com"


def test_the_export_has_all_that_is_held_on_the_address_and_nobody_elses(admin, client, mail):
    make_rule(pdfs={"sheet.pdf": PDF}, copy_to=["file@example.com"], copy_method="copy")
    report(placed("1", attributes={"note": "Ring twice"}), shipped("1", tracking=[{"number": "T-1"}]))
    report(placed("2", email="joann@example.com"))
    send()
    resend_to(emails()[0], "bob@example.com")
    suppress(ANN, reasons.ADDED_BY_ADMIN)
    connect("shopify")
    deliver(client, "shopify", "orders/create", shopify_order(line_items="unreadable"))

    response = admin.submit("/privacy/export", address="ANN@example.com")
    held = response.json
    (order,) = held["orders"]
    assert (order["number"], order["last_name"], order["attributes"]) == ("1", "Lee", {"note": "Ring twice"})
    assert (order["lines"][0]["sku"], order["events"][1]["details"]["tracking"][0]["number"]) == ("SOLV-5", "T-1")
    assert [each["result"] for each in held["attempts"]] == ["accepted", "readdressed"]
    assert [len(held[kind]) for kind in ("emails", "proofs", "receipts", "suppressions", "payloads")] == [1] * 5
    assert not [other for other in ("joann@", "bob@", "file@") if other in response.text]
    assert response.headers["Content-Disposition"].startswith("attachment; filename=buyer-")


@pytest.mark.one_database
def test_an_admin_looks_up_exports_and_erases_and_the_audit_trail_names_no_address(admin):
    make_rule()
    report(placed())
    assert words_of(admin.submit("/privacy", address=ANN).html.css_first("#held")).startswith("Orders 1 Emails 1")
    admin.submit("/privacy/export", address=ANN)
    assert "cannot be undone" in admin.submit("/privacy/erase", address=ANN).words
    assert the_email().status == "pending"

    done = admin.submit("/privacy/erase", address=ANN, confirmed="yes")
    assert (the_email().status, the_email().recipient) == ("cancelled", "")
    exported, erased = db.session.scalars(select(AuditEntry).filter_by(kind="buyers").order_by(AuditEntry.id))
    assert (exported.action, erased.action, erased.actor) == ("exported", "erased", admin.user.email)
    assert exported.subject == erased.subject
    assert f"The audit trail calls them {erased.subject}." in done.words
    assert "This address was erased on" in admin.submit("/privacy", address=ANN).words


@pytest.mark.one_database
@pytest.mark.parametrize("path", ["/privacy", "/privacy/export", "/privacy/erase"])
def test_each_step_needs_config_and_log_and_an_address(sign_in, path):
    for permission in ("config", "log"):
        assert sign_in(permissions=[permission]).submit(path, address=ANN).status_code == 403
    officer = sign_in(permissions=["config", "log"])
    for nonsense in ("", "%", "@"):
        assert errors_of(officer.submit(path, address=nonsense, confirmed="yes")).keys() == {"address"}


@pytest.mark.one_database
def test_an_address_that_cannot_be_valid_is_erased_if_an_order_bears_it(admin):
    make_rule()
    report(placed(email="ann@example,com"))
    admin.submit("/privacy/erase", address="ann@example,com", confirmed="yes")
    assert the_email().order.last_name == ""


@pytest.mark.one_database
def test_the_log_and_the_order_still_open_after_erasing(admin, mail):
    make_rule(pdfs={"sheet.pdf": PDF})
    report(placed(), shipped("1001", tracking=[{"number": "T-1"}]))
    send()
    resend_to(the_email(), "lee@example.com")
    admin.submit("/privacy/erase", address=ANN, confirmed="yes")
    for path in ("/log", f"/log/{the_email().id}", "/orders", f"/orders/{the_email().order_id}", "/audit"):
        page = admin.get(path)
        assert (page.status_code, ANN in page.words, "Lee" in page.words) == (200, False, False)
