"""A question shows what its action will do, and the action does just that or asks again."""

from datetime import timedelta
from io import BytesIO

import pytest
from sqlalchemy import select

from pm import clock
from pm.documents.actions import add_file
from pm.documents.pdfs import pdf_content
from pm.errors import UserError
from pm.extensions.database import db
from pm.order_files.models import Load
from pm.orders.models import Order
from pm.outbox import actions, reasons
from pm.outbox.suppression import Suppression
from pm.privacy.actions import erase
from pm.rules.actions import duplicate_rule
from pm.rules.models import ONCE
from pm.setup.actions import delete_store, import_file, submit_rule
from pm.setup.exporting import export_setup
from pm.stores.lookup import find_store
from tests.support.builders import (
    PDF,
    change_emails,
    emails,
    event,
    line,
    make_document,
    make_rule,
    make_store,
    make_template,
    order,
    placed,
    report,
    send,
    set_settings,
    the_email,
)
from tests.support.mailings import queued
from tests.support.questions import answer

ASKS_AGAIN = "Something has changed since you were asked"


def statuses():
    return [email.status for email in emails()]


def test_an_untouched_address_is_no_correction_after_the_shop_has_changed_it(admin, mail):
    make_rule()
    report(placed(email="typo@example.com"))
    send()
    question = admin.get(f"/log/{the_email().id}/resend")
    report(event("order.updated", order(email="right@example.com")))
    assert "goes to the new one" in answer(admin, question).words
    assert (the_email().recipient, the_email().corrected) == ("right@example.com", False)


@pytest.mark.parametrize("how", ["single", "ticked", "filter"])
def test_resend_says_which_emails_will_not_go_and_leaves_them(admin, mail, how):
    make_rule()
    report(*(placed(name, email=f"{name}@example.com") for name in ("refunded", "suppressed", "erased", "fine")))
    send()
    report(event("order.updated", order("refunded", email="refunded@example.com", lines=[line(qty=1, qty_refunded=1)])))
    actions.add_suppression("suppressed@example.com", None, None)
    erase("erased@example.com")
    ids = [email.id for email in emails()]
    questions = {
        "single": lambda: [admin.get(f"/log/{id}/resend") for id in ids],
        "ticked": lambda: [admin.submit("/log/resend", ids=ids)],
        "filter": lambda: [admin.get("/log/resend-all")],
    }[how]()
    answers = [answer(admin, question) for question in questions]
    for reason in (reasons.LINES_GONE, reasons.SUPPRESSED, reasons.ERASED):
        assert all(reason.translated() in " ".join(page.words for page in pages) for pages in (questions, answers))
    assert statuses() == ["sent", "sent", "sent", "pending"]


@pytest.mark.one_database
def test_resend_asks_again_when_more_would_go(admin, mail):
    make_rule()
    report(placed("1"), placed("2", email="bob@example.com"))
    send()
    actions.add_suppression("bob@example.com", None, None)
    question = admin.get("/log/resend-all")
    actions.lift_suppression(db.session.scalars(select(Suppression)).one())
    again = answer(admin, question)
    assert ASKS_AGAIN in again.words
    assert statuses() == ["sent", "sent"]
    assert "2 emails are queued" in answer(admin, again).words


@pytest.mark.one_database
def test_cancel_and_delete_ask_again_when_more_emails_wait(admin):
    rule = make_rule()
    report(placed("1"))
    change_emails(status="failed")
    report(placed("2"))
    questions = admin.get("/log/cancel-all"), admin.submit("/rules/delete", ids=rule.id)
    change_emails(status="pending")
    assert all(ASKS_AGAIN in answer(admin, question, confirmed="yes").words for question in questions)
    assert statuses() == ["pending", "pending"]


@pytest.mark.one_database
def test_send_now_queues_nothing_for_an_address_that_was_suppressed_meanwhile(admin, mail):
    report(placed())
    question = admin.get(f"/orders/{db.session.scalar(select(Order.id))}/send/{make_rule().id}")
    actions.add_suppression("ann@example.com", None, None)
    assert "This email will not go. The address is suppressed" in answer(admin, question).words
    assert emails() == []


def test_mail_that_test_mode_diverted_is_offered_once(admin, mail):
    make_rule(repeat_days=ONCE)
    set_settings(test_mode=True, test_mode_recipient="tester@example.com")
    report(placed("1"), placed("2"), placed("3", email="bob@example.com"))
    send()
    send()
    assert "Send them to the buyers" not in admin.get("/settings").words
    set_settings(test_mode=False)
    assert "Send them to the buyers" in admin.get("/settings").words
    first, second = (admin.get("/log/resend-diverted") for _tab in range(2))
    assert "Resend 2 emails?" in first.words
    answer(admin, first)
    send()
    answer(admin, second)
    send()
    assert sorted(mail.recipients[3:]) == ["ann@example.com", "bob@example.com"]
    assert "Send them to the buyers" not in admin.get("/settings").words


@pytest.mark.one_database
def test_the_log_says_at_once_that_a_repeat_will_not_go(admin, mail):
    make_rule(repeat_days=ONCE)
    report(placed("1"))
    send()
    report(placed("2"), placed("3", email="bob@example.com"))
    assert admin.get("/log").words.count("Will not go") == 1
    assert "This email will not go" in admin.get(f"/log/{emails()[1].id}").words


def test_waiting_emails_keep_their_delay_and_move_with_the_sending_hours(admin):
    rule = make_rule(delay_minutes=60)
    report(placed())
    due, day = the_email().scheduled_at, clock.now() + timedelta(days=3)
    assert "keeps the delay" in admin.get(f"/rules/{rule.id}").words

    def save(**changes):
        draft = duplicate_rule(rule)
        for name, value in (changes | {"active": True}).items():
            setattr(draft, name, value)
        submit_rule(rule, draft, make_template(code=str(rule.version)), None, False)
        return the_email().scheduled_at

    opening = day.replace(hour=9, minute=0, second=0, microsecond=0)
    assert save(hours={"days": [f"{day:%a}"], "from": "09:00", "to": "10:00"}) == opening
    assert abs(save(hours=None) - due) < timedelta(seconds=5)
    assert abs(save(delay_minutes=0) - due) < timedelta(seconds=5)


@pytest.mark.one_database
def test_deleting_a_store_names_what_goes_and_its_rule_needs_another_store(admin, tmp_path):
    store = make_store()
    template = make_template(name="Sheet", variants=[{"store_id": store.id, "subject": "Hallo", "body": "Hallo"}])
    rule = make_rule(template=template, store_ids=[store.id])
    question = admin.get(f"/stores/{store.id}/delete")
    assert "• solvents" in question.words
    assert "• Sheet" in question.words
    answer(admin, question)
    assert "Give these rules a store first" in admin.submit("/rules/on", ids=rule.id, back="/rules").words
    for address in (f"/rules/{rule.id}", f"/rules/{rule.id}/duplicate"):
        ticked = [box.attrs["value"] for box in admin.get(address).html.css("[name=store_ids][checked]")]
        fields = {"name": "x", "skus": "X", "sends_email": "y", "template": template.id, "store_ids": ticked}
        seen = admin.get(address).html.css_first("[name=seen]")
        page = admin.submit(address, active="y", seen=seen.attrs["value"] if seen else "", **fields)
        assert "Give it a store before you switch it on" in page.words
    import_file(path := export_setup(tmp_path))
    assert not rule.covers_store(find_store("default").id)
    path.write_text(path.read_text().replace("active = false", ""))
    with pytest.raises(UserError, match="Give it a store"):
        import_file(path)


@pytest.mark.one_database
def test_deleting_a_store_asks_again_when_another_rule_would_be_switched_off(admin):
    store = make_store()
    question = admin.get(f"/stores/{store.id}/delete")
    make_rule(store_ids=[store.id])
    assert ASKS_AGAIN in answer(admin, question).words
    assert delete_store(store) == 0


@pytest.mark.one_database
def test_an_import_names_each_rule_that_it_switches_on(app, tmp_path):
    make_rule(active=False)
    path = export_setup(tmp_path)
    path.write_text(path.read_text().replace("active = false", ""))
    assert [import_file(path).switched_on for _time in range(2)] == [["solvents"], []]


def test_erasing_a_corrected_address_offers_the_orders_address_too(admin, mail):
    make_rule()
    report(placed(email="typo@example.com"))
    answer(admin, admin.get(f"/log/{the_email().id}/resend"), address="right@example.com")
    assert "right@example.com" in admin.submit("/privacy", address="typo@example.com").words
    question = admin.submit("/privacy/erase", address="right@example.com")
    assert "Also erase typo@example.com" in question.words
    answer(admin, question)
    assert db.session.scalar(select(Order.email)) == ""


@pytest.mark.one_database
def test_a_superseded_file_becomes_current_only_after_a_question(admin):
    document = make_document()
    ((locale, first),) = document.current_files().items()
    old = pdf_content(first.sha256)
    add_file(document, locale, first.file_name, old + b"revised")
    question = admin.submit(f"/documents/{document.id}/files", file=(BytesIO(old), first.file_name), locale=locale)
    assert "It would replace revision 2" in question.words
    assert "Revision 3 is saved" in answer(admin, question).words


def test_erasing_counts_what_it_changes_names_the_files_it_discards_and_asks_again_for_a_new_order(admin):
    make_rule()
    report(placed("1"), placed("2", email="bob@example.com"))
    for name, buyer in (("hers.csv", "ann"), ("his.csv", "bob")):
        content = f"order,email,sku\n9,{buyer}@example.com,A\n".encode()
        admin.submit("/past-orders", source="shop", file=(BytesIO(content), name))
    question = admin.submit("/privacy/erase", address="ann@example.com")
    for words in ("Orders: 1. Emails: 1.", "1 email is waiting", "• hers.csv"):
        assert words in question.words
    assert "his.csv" not in question.words
    report(placed("3", "GLUE"))
    again = answer(admin, question)
    assert (ASKS_AGAIN in again.words, "Orders: 2. Emails: 1." in again.words) == (True, True)
    answer(admin, again)
    assert statuses() == ["cancelled", "pending"]
    assert db.session.scalars(select(Load.state).order_by(Load.id)).all() == ["discarded", "ready"]


@pytest.mark.one_database
def test_stopping_a_mailing_counts_who_goes_without_and_is_never_held_up(admin, mail):
    report(*(placed(name, email=f"{name}@example.com") for name in "abc"))
    path = f"/mailings/{queued(make_rule()).id}/stop"
    set_settings(batch_size=1)
    question = admin.get(path)
    assert "will then not get it: 3." in question.words
    send()
    assert "will then not get it: 2." in admin.get(path).words
    assert "2 emails are cancelled" in answer(admin, question).words


@pytest.mark.one_database
def test_deleting_a_user_says_what_ends_with_them_or_that_it_cannot_be_done(admin, sign_in):
    own = f"/users/{admin.user.id}/delete"
    assert "Nobody would be left" in admin.get(own).words
    other = sign_in()
    other.submit("/documents/upload", kind="safety", files=(BytesIO(PDF), "GLUE_de.pdf"))
    assert "your own account" in admin.get(own).words
    words = admin.get(f"/users/{other.user.id}/delete").words
    assert ("end at once: 1." in words, "are discarded: 1." in words) == (True, True)
