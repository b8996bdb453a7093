import pytest
from sqlalchemy import select, update

from pm import clock
from pm.accounts.models import AuditEntry
from pm.extensions import paging
from pm.extensions.database import db
from pm.outbox.models import Email
from pm.outbox.suppression import suppress
from tests.support.admin import errors_of
from tests.support.builders import emails, event, make_rule, order, placed, report, send, the_email
from tests.support.questions import answer


def queued(*statuses):
    """An email for each status, where "sending" is Pending and handed over. Gives their ids."""
    make_rule()
    report(*(placed(str(number)) for number in range(len(statuses))))
    ids = [email.id for email in emails()]
    for id, status in zip(ids, statuses, strict=True):
        state = {"marked_at": clock.now(), "token": "t"} if status == "sending" else {"status": status}
        db.session.execute(update(Email).filter_by(id=id).values(state))
    db.session.commit()
    return ids


def statuses():
    return [email.status for email in emails()]


def trail():
    entries = db.session.scalars(select(AuditEntry).filter_by(kind="emails").order_by(AuditEntry.id))
    return [(entry.action, entry.subject, entry.details) for entry in entries]


@pytest.mark.one_database
def test_resend_asks_then_resets_the_same_row_and_keeps_its_history(sign_in, mail):
    (id,), support = queued("pending"), sign_in("support")
    send()
    question = support.get(f"/log/{id}/resend")
    assert "They would get it again" in question.words
    assert statuses() == ["sent"]
    assert "1 email is queued to go now." in answer(support, question).words
    email = the_email()
    assert (email.id, email.status, email.attempts, email.sent_at, len(email.history)) == (id, "pending", 0, None, 1)
    send()
    assert mail.recipients == ["ann@example.com"] * 2
    assert trail() == [("resent", str(id), {"count": 1})]


def test_confirming_twice_sends_once(admin, mail):
    (id,) = queued("failed")
    questions = admin.get(f"/log/{id}/resend"), admin.submit("/log/resend", ids=id), admin.get("/log/resend-all")
    answer(admin, admin.get(f"/log/{id}/resend"))
    send()
    for question in questions:
        assert "0 emails are queued to go now. 1 was left alone, since it was sent" in answer(admin, question).words
    send()
    assert len(mail.received) == 1


@pytest.mark.one_database
def test_the_address_can_be_corrected_and_the_history_keeps_the_old_one(admin, mail):
    (id,) = queued("failed")
    question = admin.get(f"/log/{id}/resend")
    refused = answer(admin, question, address="ann@example.com\nBcc: x@example.com")
    assert "is no email address" in errors_of(refused)["address"]
    assert statuses() == ["failed"]
    page = answer(admin, refused, address=" anna@example.com ")
    assert "From ann@example.com to anna@example.com" in page.words
    report(event("order.updated", order("0", email="newer@example.com")))
    send()
    assert mail.recipients == ["anna@example.com"]
    assert [entry[0] for entry in trail()] == ["address corrected", "resent"]
    assert "example.com" not in str(trail())


def test_resend_goes_to_the_orders_newest_address_unless_the_admin_types_the_old_one(admin, mail):
    ids = queued("pending", "pending")
    send()
    report(*(event("order.updated", order(number, email="newer@example.com")) for number in "01"))
    answer(admin, admin.get(f"/log/{ids[0]}/resend"))
    answer(admin, admin.get(f"/log/{ids[1]}/resend"), address="ann@example.com")
    assert [email.recipient for email in emails()] == ["newer@example.com", "ann@example.com"]


@pytest.mark.one_database
def test_the_question_says_what_would_keep_the_email_from_the_buyer(admin):
    (id,) = queued("failed")
    suppress("ann@example.com", "550 No such user")
    report(event("order.cancelled", "0"))
    words = admin.get(f"/log/{id}/resend").words
    for reason in ("The order was cancelled", "The address is suppressed", "No mail server is set"):
        assert reason in words


@pytest.mark.one_database
def test_resending_a_selection_reports_what_it_left_alone(admin):
    ids = queued("sent", "cancelled", "sending", "failed")
    question = admin.submit("/log/resend", ids=[*ids[:3], 10**15], back="/log?status=sent")
    assert "Resend 3 emails?" in question.words
    assert "1 was already sent, and would go again" in question.words
    done = answer(admin, question)
    assert "2 emails are queued to go now. 1 was left alone, since it is being sent. 1 is no longer in" in done.words
    assert done.request.full_path == "/log?status=sent"
    assert statuses() == ["pending", "pending", "pending", "failed"]
    assert emails()[2].token == "t"


def test_cancelling_a_selection_stops_only_pending_emails_that_are_not_being_sent(sign_in):
    ids, support = queued("pending", "sending", "sent", "failed", "pending"), sign_in("support")
    question = support.submit("/log/cancel", ids=ids[:4])
    assert "cancelled" not in statuses()
    words = answer(support, question).words
    assert "1 email is cancelled. 1 was left alone, since it is being sent. 2 were left alone, since they are" in words
    assert statuses() == ["cancelled", "pending", "sent", "failed", "pending"]
    assert emails()[0].error == f"Cancelled by an admin: {support.user.email}"
    assert [(action, details) for action, _, details in trail()] == [("cancelled", {"count": 1})]


def test_an_action_on_a_filter_takes_all_its_rows_in_batches_and_no_others(admin, monkeypatch):
    monkeypatch.setattr(paging, "CHUNK", 2)
    queued("failed", "sent", "failed", "failed", "failed", "failed")
    assert "5 emails are queued" in answer(admin, admin.get("/log/resend-all?status=failed&q=ann")).words
    assert statuses() == ["pending", "sent", "pending", "pending", "pending", "pending"]
    assert [details for *_, details in trail()] == [{"count": n, "filter": "q=…&status=failed"} for n in (2, 2, 1)]

    question = admin.get("/log/cancel-all")
    assert "this is for the whole log" in question.words
    report(placed("after the question"))
    assert "5 emails are cancelled. 1 was left alone, since it is not Pending." in answer(admin, question).words
    assert statuses()[-2:] == ["cancelled", "pending"]


@pytest.mark.one_database
def test_only_resending_a_whole_filter_needs_manage(sign_in):
    queued("pending")
    support = sign_in("support")
    assert [support.get(f"/log/{action}-all").status_code for action in ("resend", "cancel")] == [403, 200]
    assert "Resend all" not in support.get("/log").words
    assert "Resend all" in sign_in("editor").get("/log").words


@pytest.mark.one_database
@pytest.mark.parametrize("fields", [{"ids": []}, {"ids": "x"}, {"ids": list(range(1, 99))}, {"asked_at": "0001-01-01"}])
def test_a_request_that_no_page_would_make_changes_nothing(admin, fields):
    page = admin.submit("/log/resend", **{"ids": queued("failed"), "confirmed": "yes", "back": "/log"} | fields)
    assert "Tick between 1 and 50" in page.words or "Nothing was changed" in page.words
    assert statuses() == ["failed"]
