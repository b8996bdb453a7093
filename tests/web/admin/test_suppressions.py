import pytest
from sqlalchemy import select
from werkzeug.datastructures import MultiDict

from pm.accounts.models import AuditEntry
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.suppression import Suppression, suppress
from pm.rendering.previews import preview
from pm.sending.send_test import send_test
from pm.stores.lookup import find_store
from tests.support.admin import errors_of, queries_for, rows_of
from tests.support.builders import emails, make_rule, make_template, placed, report, send, set_settings

NO_MAILBOX = "550 5.1.1 No such user"


def listed(client, query=""):
    return [row[:3] for row in rows_of(client.get(f"/suppressions?{query}"))]


def lift_path():
    return f"/suppressions/{db.session.scalars(select(Suppression.id)).one()}/lift"


def test_a_mailbox_refused_for_good_gets_no_later_mail_until_that_is_lifted(sign_in, mail):
    support = sign_in("support")
    make_rule()
    mail.on["RCPT"] = NO_MAILBOX
    report(placed("1"))
    send()
    mail.on.clear()
    report(placed("2", email="ANN@example.com"))
    send()

    refusal = f"{reasons.MAILBOX_REFUSED}: {NO_MAILBOX}"
    assert [(each.status, each.error) for each in emails()] == [
        ("failed", refusal),
        ("cancelled", f"{reasons.SUPPRESSED}: {refusal}"),
    ]
    assert listed(support) == [["ann@example.com", "All mail", refusal]]

    assert "Send to ann@example.com again?" in support.get(lift_path()).words
    assert "No address is suppressed" in support.submit(lift_path(), confirmed="yes").words
    report(placed("3"))
    send()
    assert mail.recipients == ["ann@example.com"]


@pytest.mark.one_database
@pytest.mark.parametrize("reply", ["550 5.7.1 Blocked", "552 5.2.2 Mailbox full", "450 4.1.1 Later"])
def test_any_other_refusal_suppresses_nobody(admin, mail, reply):
    make_rule()
    mail.on["RCPT"] = reply
    report(placed())
    send()
    assert emails()[0].attempts == 1
    assert listed(admin) == []


@pytest.mark.one_database
def test_a_refused_copy_test_or_test_mode_address_suppresses_nobody(admin, mail):
    mail.on["RCPT"] = lambda address: None if address == "ann@example.com" else NO_MAILBOX
    template = make_template()
    rule = make_rule("blind", template=template, copy_to=["gone@example.com"], copy_method="bcc")
    make_rule("separate", copy_to=["gone@example.com"], copy_method="copy")
    report(placed("1"))
    send()
    with pytest.raises(UserError, match="No such user"):
        send_test(preview(rule, template, emails()[0].order, []), "gone@example.com")
    set_settings(test_mode="on", test_mode_recipient="gone@example.com")
    report(placed("2"))
    send()

    assert [(each.status, each.attempts) for each in emails()] == [("sent", 1)] * 2 + [("pending", 1)] * 2
    assert listed(admin) == []


def test_an_added_address_stops_what_waits_and_the_audit_trail_does_not_name_it(admin, mail):
    make_rule()
    report(placed())
    admin.submit("/suppressions/new", address="Ann@example.com", scope="all", note="Asked by phone")
    send()
    assert emails()[0].error == "The address is suppressed: Added by an admin: Asked by phone"
    admin.submit(lift_path(), confirmed="yes")

    entries = db.session.scalars(select(AuditEntry).filter_by(kind="suppressions").order_by(AuditEntry.id)).all()
    assert [(each.actor, each.action) for each in entries] == [
        (admin.user.email, "added"),
        (admin.user.email, "lifted"),
    ]
    assert "ann@" not in admin.get("/audit").text.lower()


@pytest.mark.one_database
def test_a_mistake_is_shown_beside_its_field(admin):
    assert errors_of(admin.submit("/suppressions/new", address="ann", scope="7")).keys() == {"address", "scope"}
    admin.submit("/suppressions/new", address="ann@example.com", scope="all")
    again = admin.submit("/suppressions/new", address="ANN@example.com", scope="all")
    assert "on the list already" in errors_of(again)["address"]


@pytest.mark.one_database
def test_lifting_an_opt_out_needs_manage_as_well_as_log(sign_in):
    support, editor = sign_in("support"), sign_in("editor")
    support.submit("/suppressions/new", address="ann@example.com", scope=find_store("default").id)
    assert rows_of(support.get("/suppressions"))[0][1::3] == ["Optional mail Default store", ""]
    assert support.submit(lift_path(), confirmed="yes").status_code == 403
    assert sign_in(permissions=["manage"]).get("/suppressions").status_code == 403
    editor.submit(lift_path(), confirmed="yes")
    assert listed(editor) == []


def test_the_list_is_searched_by_the_start_of_an_address_and_filtered_by_what_is_stopped(admin):
    store_id = find_store("default").id
    suppress("ann@example.com", reasons.ADDED_BY_ADMIN)
    few = queries_for(admin, "/suppressions")
    for address in ("anna@example.com", "joann@example.com"):
        suppress(address, reasons.UNSUBSCRIBED, store_id)

    assert [row[0] for row in listed(admin, "q=ANN&sort=address")] == ["ann@example.com", "anna@example.com"]
    assert [row[0] for row in listed(admin, f"q=ann&scope={store_id}")] == ["anna@example.com"]
    assert [row[0] for row in listed(admin, "scope=all")] == ["ann@example.com"]
    assert "Nothing matches" in admin.get("/suppressions?q=%25%00&scope=x").words
    assert queries_for(admin, "/suppressions") == few


def confirm(client, path, question):
    fields = question.html.css("main form input[type=hidden]")
    values = MultiDict((each.attrs["name"], each.attrs["value"]) for each in fields)
    return client.submit(path, **{name: values.getlist(name) for name in values if name != "csrf_token"})


def test_all_matching_suppressions_are_lifted_at_once_but_none_that_came_later(sign_in):
    support, refusal = sign_in("support"), reasons.MAILBOX_REFUSED.with_detail(NO_MAILBOX)
    for address, reason in (("a@example.com", refusal), ("b@example.com", refusal), ("c@example.com", "By hand")):
        suppress(address, reason)
    db.session.commit()
    question = support.get(path := "/suppressions/lift-all?cause=refused")
    assert "Send to 2 addresses again?" in question.words
    suppress("later@example.com", refusal)
    db.session.commit()
    assert "2 suppressions are lifted." in confirm(support, path, question).words
    confirm(support, path, question)  # a reload lifts nothing more
    assert [row[0] for row in listed(support)] == ["later@example.com", "c@example.com"]
    assert len(db.session.scalars(select(AuditEntry).filter_by(action="lifted")).all()) == 2
    assert "is not valid" in support.get("/suppressions/lift-all?scope=999", follow_redirects=True).words


def test_ticked_suppressions_are_lifted_and_a_ticked_opt_out_stays(admin):
    for address, store_id in (("a@example.com", None), ("b@example.com", 1), ("c@example.com", None)):
        suppress(address, reasons.ADDED_BY_ADMIN, store_id)
    db.session.commit()
    ticked = db.session.scalars(select(Suppression.id).where(Suppression.address != "c@example.com")).all()
    question = admin.submit("/suppressions/lift", ids=ticked)
    assert "1 suppression is lifted." in confirm(admin, "/suppressions/lift", question).words
    assert [row[0] for row in listed(admin)] == ["c@example.com", "b@example.com"]
