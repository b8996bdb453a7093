"""Whom a mailing reaches, and with what."""

from datetime import date

import pytest

from pm.extensions.database import db
from pm.mailings import buyers
from pm.orders.loading import load_orders
from pm.orders.models import Order
from pm.orders.schema import OrderSnapshot
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend_to
from pm.outbox.suppression import suppress
from pm.privacy.actions import erase
from pm.retention.pruning import prune
from pm.stores.lookup import find_store
from tests.support.builders import (
    ago,
    change_emails,
    emails,
    event,
    line,
    make_document,
    make_rule,
    make_source,
    make_store,
    make_template,
    order,
    placed,
    report,
    send,
    set_settings,
    the_email,
)
from tests.support.mail import HANG_UP
from tests.support.mailings import counted, pdf, proofs, queued, revise

LIST = "{% for item in items %}{{ item.sku }} {% endfor %}"


def mailed(mailing):
    return sorted(email.recipient for email in emails() if email.mailing_id == mailing.id and not email.error)


@pytest.mark.parametrize("most_candidates", [4, 5])
def test_a_buyer_of_a_store_gets_one_email_with_the_items_of_all_their_orders(mail, monkeypatch, most_candidates):
    monkeypatch.setattr(buyers, "MOST_CANDIDATES", most_candidates)
    monkeypatch.setattr(buyers, "ORDERS_PER_STEP", 2)
    make_store("de")
    report(
        placed("1", "SOLV-1", "BRUSH", placed_at="2026-03-01T10:00:00Z"),
        placed("2", "SOLV-2", email="Ann@Example.com", placed_at="2026-05-01T10:00:00Z"),
        placed("3", "SOLV-3", placed_at="2026-04-01T10:00:00Z"),
        placed("4", "SOLV-4", store="de"),
        placed("5", "SOLV-5", email="bob@example.com"),
        placed("6", "BRUSH", email="cy@example.com"),
    )
    mailing = queued(make_rule(template=make_template(subject="{{ order.number }}: " + LIST)))
    send()
    assert sorted(each.subject for each in mail.received) == ["2: SOLV-2 SOLV-3 SOLV-1", "4: SOLV-4", "5: SOLV-5"]
    assert sorted(email.order.number for email in emails()) == ["2", "4", "5"]
    assert (mailing.tally, mailing.expected, mailing.last_email_key) == ({"mailed": 3}, 3, "")
    assert sorted(proof.order_number for proof in proofs()) == ["1", "2", "3", "4", "5"]


def test_counting_takes_no_step_for_the_orders_of_other_products(app, monkeypatch):
    monkeypatch.setattr(buyers, "ORDERS_PER_STEP", 2)
    report(placed(), *(placed(f"b{number}", "BRUSH", email=f"b{number}@example.com") for number in range(10)))
    mailing = counted(make_rule())
    assert (mailing.tally, mailing.steps) == ({"mailed": 1}, 1)


def test_counting_queues_nothing(app):
    report(placed())
    assert counted(make_rule()).tally == {"mailed": 1}
    assert emails() == []


def test_loaded_orders_count_and_cancelled_or_refunded_lines_do_not(app):
    source = make_source()
    load_orders(source.id, [(OrderSnapshot.model_validate(order("1")), source.store_id, None)])
    report(
        placed("2", email="cancelled@example.com"),
        event("order.cancelled", "2"),
        placed("3", email="refunded@example.com", lines=[line(qty_refunded=1)]),
        placed("4", email="partly@example.com", lines=[line(qty=2, qty_refunded=1), line(id="2", qty_cancelled=1)]),
    )
    assert mailed(queued(make_rule())) == ["ann@example.com", "partly@example.com"]
    assert [[item["qty"] for item in email.items] for email in emails()] == [[1], [1]]


def test_the_rules_scope_and_its_match_children_switch_apply(app):
    store = make_store("de")
    variant = [line("X-1", parent_sku="SOLV-1")]
    report(
        placed("1", store="de", customer_group="trade", lines=variant),
        placed("2", store="de", email="retail@example.com"),
        placed("3", customer_group="trade", email="elsewhere@example.com"),
    )
    rule = make_rule(store_ids=[store.id], customer_groups=["trade"], match_children=True, active=False)
    assert mailed(queued(rule)) == ["ann@example.com"]


def test_the_range_includes_both_days_in_each_stores_time_zone(app):
    make_store("de", timezone="Europe/Berlin")
    times = {"a": "02-28T22:59", "b": "02-28T23:00", "c": "03-02T22:59", "d": "03-02T23:00"}
    report(
        *(
            placed(name + store, email=f"{name}@{store}.example.com", store=store, placed_at=f"2026-{time}:00Z")
            for name, time in times.items()
            for store in ("de", "default")
        )
    )
    mailing = queued(make_rule(), since=date(2026, 3, 1), until=date(2026, 3, 2))
    assert mailed(mailing) == ["b@de.example.com", "c@de.example.com", "c@default.example.com", "d@default.example.com"]


def test_buyers_who_have_it_may_have_it_or_wait_for_it_are_skipped(mail):
    rule = make_rule()
    mail.on["DATA"] = lambda address: {"doubt@example.com": HANG_UP, "failed@example.com": "451 Later"}.get(address)
    report(*(placed(name, email=f"{name}@example.com") for name in ("sent", "doubt", "failed")))
    send()
    change_emails(status="failed", finished_at=ago(days=100))
    list(prune())
    report(placed("pending", email="pending@example.com"))
    mailing = queued(rule)
    assert mailed(mailing) == ["failed@example.com"]
    assert mailing.tally == {"mailed": 1, "received": 2, "waiting": 1}


def test_a_buyer_whose_email_went_to_a_corrected_address_is_skipped(mail):
    rule = make_rule()
    report(placed(email="ann@exmaple.com"))
    resend_to(the_email(), "ann@example.com")
    assert counted(rule).tally == {"waiting": 1}
    send()
    assert counted(rule).tally == {"received": 1}


def test_a_diverted_mailing_leaves_its_buyers_for_the_next(mail):
    report(placed())
    rule = make_rule()
    set_settings(test_mode="on", test_mode_recipient="test@example.com")
    queued(rule)
    send()
    assert (mail.recipients, proofs()) == (["test@example.com"], [])
    assert counted(rule).tally == {"mailed": 1}


def test_whoever_cannot_be_mailed_gets_a_row_that_says_why_and_an_erased_buyer_none(mail, monkeypatch):
    monkeypatch.setattr(buyers, "ORDERS_PER_STEP", 2)
    set_settings(make_store("off"), enabled="off")
    addresses = ["", "", "", "no address", "bounced@example.com", "out@example.com", "erased@example.com"]
    report(*(placed(str(id), email=address) for id, address in enumerate(addresses)), placed("7", store="off"))
    suppress("bounced@example.com", "550")
    suppress("out@example.com", reasons.UNSUBSCRIBED, find_store("default").id)
    erase("erased@example.com")

    mailing = queued(make_rule(optional=True))
    send()
    assert (mailing.tally, mail.received) == ({"unreachable": 7, "erased": 1}, [])
    assert {email.order.number: (email.status, email.error) for email in emails()} == {
        **dict.fromkeys("012", ("failed", reasons.NO_ADDRESS)),
        "3": ("failed", reasons.INVALID_ADDRESS),
        "4": ("cancelled", f"{reasons.SUPPRESSED}: 550"),
        "5": ("cancelled", reasons.OPTED_OUT),
        "7": ("cancelled", "The store is switched off"),
    }


@pytest.mark.one_database
def test_an_opt_out_does_not_keep_a_recall_from_its_buyer(app):
    report(placed())
    suppress("ann@example.com", reasons.UNSUBSCRIBED, find_store("default").id)
    assert mailed(queued(make_rule())) == ["ann@example.com"]


def test_erasing_a_buyer_cancels_their_waiting_email_for_several_orders(mail):
    report(placed("1"), placed("2"))
    queued(make_rule())
    erase("Ann@example.com")
    send()
    assert (the_email().status, the_email().recipient, mail.received) == ("cancelled", "", [])


@pytest.mark.one_database
def test_an_email_queued_in_the_moment_of_an_erasure_is_not_sent(mail):
    report(placed())
    queued(make_rule())
    db.session.get(Order, the_email().order_id).email = ""
    db.session.commit()
    send()
    assert (the_email().error, mail.received) == (reasons.ERASED, [])


@pytest.fixture
def sheet(mail):
    """Ann has the German file and Bob the English one."""
    document = make_document(files={"de": pdf("de"), "en": pdf("en")})
    document.rule = make_rule(document_kinds=["safety"])
    report(placed("1", locale="de_DE"), placed("2", email="bob@example.com"))
    send()
    mail.received.clear()
    return document


def test_a_new_revision_reaches_only_those_who_had_the_older_one_and_only_once(sheet, mail):
    sheet.rule.active = False
    db.session.commit()
    report(placed("3", email="never@example.com", locale="de"))
    sheet.rule.active = True
    revise(sheet, "de", "de 2")
    report(placed("4", email="new@example.com", locale="de"))
    send()

    mailing = queued(sheet.rule, outdated=True)
    assert (mailed(mailing), mailing.tally["not_outdated"]) == (["ann@example.com"], 3)
    assert mailed(queued(sheet.rule, outdated=True)) == []
    send()
    assert mail.received[-1].attachments == {"de 2.pdf": pdf("de 2")}
    assert counted(sheet.rule, outdated=True).tally == {"not_outdated": 4}


@pytest.mark.one_database
def test_another_rule_can_carry_the_revision_and_one_document_can_be_singled_out(sheet):
    other = make_document("other", "OIL")
    notice = make_rule("notice", "*", document_kinds=["safety"], active=False)
    revise(sheet, "en", "en 2")
    assert mailed(queued(notice, outdated=True, document=other)) == []
    assert mailed(queued(notice, outdated=True, document=sheet)) == ["bob@example.com"]


@pytest.mark.one_database
def test_a_copy_is_outdated_by_its_own_language_whatever_the_other_languages_hold(sheet):
    revise(sheet, "", "en")
    revise(sheet, "de_DE", "de for Germany")
    revise(sheet, "en", "en 2")
    assert mailed(queued(sheet.rule, outdated=True)) == ["bob@example.com"]


@pytest.mark.one_database
def test_going_back_to_the_first_file_reaches_those_whose_last_copy_was_the_second(sheet):
    revise(sheet, "de", "wrong")
    queued(sheet.rule, outdated=True)
    send()
    revise(sheet, "de", "de")
    assert mailed(queued(sheet.rule, outdated=True)) == ["ann@example.com"]


@pytest.mark.one_database
def test_a_revision_that_may_have_been_delivered_is_not_sent_again_but_the_next_is(sheet, mail):
    mail.on["DATA"] = HANG_UP
    report(placed("3", email="doubt@example.com", locale="de"))
    send()
    revise(sheet, "de", "de 2")
    assert mailed(queued(sheet.rule, outdated=True)) == ["ann@example.com", "doubt@example.com"]
    send()
    assert mailed(queued(sheet.rule, outdated=True)) == []
