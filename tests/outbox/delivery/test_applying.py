from itertools import permutations

import pytest
from sqlalchemy import delete, func, select

from pm.extensions.database import db
from pm.outbox import reasons
from pm.outbox.by_hand.changes import resend_to
from pm.outbox.delivery.report import Report, ReportKind
from pm.outbox.delivery.tokens import attempt_token, relay_id_in
from pm.outbox.figures.models import RuleCount
from pm.outbox.history.models import LedgerEntry
from pm.outbox.models import DeliveryReport, Result, Status
from pm.outbox.protocol import claims, outcomes
from pm.outbox.protocol.claiming import claim
from pm.outbox.protocol.expiry import expire_leases
from pm.outbox.suppression import Suppression
from pm.privacy.actions import erase, export
from pm.retention.pruning import prune
from pm.sending.preparing import prepare
from tests.support.builders import (
    PDF,
    ago,
    change_emails,
    emails,
    make_rule,
    placed,
    report,
    send,
    set_settings,
    the_email,
)
from tests.support.delivery import NO_SUCH_USER, about, apply, token_of
from tests.support.mail import HANG_UP
from tests.support.mailings import proofs
from tests.support.plans import noted_queries


@pytest.fixture
def waiting(mail):
    make_rule(pdfs={"sheet.pdf": PDF}, copy_to=["archive@example.com"])
    report(placed())


@pytest.fixture
def sent(mail, waiting):
    send()
    return mail.only


@pytest.fixture
def handed_over(waiting):
    (prepared,) = prepare(claim(1, idle=True))
    claims.mark([prepared.hand_off()], ago(seconds=1))
    db.session.commit()
    return prepared


def suppressions():
    return [(each.address, each.store_id is None) for each in db.session.scalars(select(Suppression))]


def receipts():
    return db.session.scalar(select(func.sum(LedgerEntry.receipts)))


def sent_and_delivered():
    return tuple(db.session.execute(select(func.sum(RuleCount.sent), func.sum(RuleCount.delivered))).one())


def early(prepared, kind):
    return Report(kind, "ann@example.com", token=attempt_token(prepared.claim.id, prepared.claim.token))


def test_the_result_is_the_same_in_any_order_and_with_repeats(mail):
    orders = list(
        permutations([("delayed", "451"), ("delivered", "250"), ("hard_bounce", "550"), ("hard_bounce", "550 x")])
    )
    make_rule(pdfs={"sheet.pdf": PDF})
    report(*(placed(str(number), email=f"b{number}@example.com") for number in range(len(orders))))
    send()
    for received, reports in zip(mail.received, orders, strict=True):
        for each in (*reports, reports[0]):
            assert apply(about(received, *each)) == 1
    assert {(each.status, each.delivery, each.delivery_reply) for each in emails()} == {("sent", "bounced", "550 x")}
    assert {(each.delivery, each.delivery_reply) for each in proofs()} == {("bounced", "550 x")}
    assert (len(suppressions()), receipts()) == (len(orders), len(orders))


@pytest.mark.parametrize(
    ("kinds", "delivery", "everywhere", "received"),
    [
        ("delayed", "delayed", [], 1),
        ("delivered delayed", "delivered", [], 1),
        ("soft_bounce", "bounced", [], 0),
        ("hard_bounce", "bounced", [True], 0),
        ("soft_bounce delayed hard_bounce", "bounced", [True], 0),
        ("delivered soft_bounce", "bounced", [], 1),
        ("soft_bounce delivered", "bounced", [], 1),
        ("complained delivered", "complained", [False], 1),
        ("soft_bounce complained", "complained", [False], 1),
    ],
)
def test_only_a_hard_bounce_stops_all_mail_and_a_complaint_stops_optional_mail(
    sent, kinds, delivery, everywhere, received
):
    for kind in kinds.split():
        apply(about(sent, kind))
    assert (the_email().delivery, receipts()) == (delivery, received)
    assert suppressions() == [("ann@example.com", each) for each in everywhere]


@pytest.mark.parametrize(
    ("kinds", "again"), [("soft_bounce", True), ("delivered soft_bounce", False), ("soft_bounce delivered", False)]
)
def test_an_edited_order_mails_a_bounced_buyer_again_only_if_the_email_never_arrived(mail, sent, kinds, again):
    for kind in kinds.split():
        apply(about(sent, kind))
    report(placed("1002", replaces="1001"))
    send()
    assert len(mail.received) == 1 + again


def test_a_copys_bounce_and_a_guessed_token_count_for_nothing(sent):
    guessed = f"email-{the_email().id}.{'0' * 24}"
    reports = (
        {"recipient": "archive@example.com"},
        {"token": guessed},
        {"token": None},
        {"token": None, "relay_id": "x"},
    )
    assert apply(*(about(sent, "hard_bounce", **each) for each in reports)) == 0
    assert (the_email().delivery, suppressions()) == (None, [])


def test_the_emails_of_one_claim_have_different_secrets():
    assert attempt_token(1, "claim")[-24:] != attempt_token(2, "claim")[-24:]


def test_a_report_on_a_diverted_email_counts_for_nothing(mail, waiting):
    set_settings(test_mode="on", test_mode_recipient="ann@example.com")
    send()
    assert apply(about(mail.only, "hard_bounce", relay_id="1")) == 0


def test_the_recipient_may_be_written_in_another_way(sent):
    assert apply(about(sent, "delivered", "250\x00\r\n ok", recipient="Ann <ANN@Example.com>")) == 1


def test_a_repeat_does_not_undo_the_lifting_of_a_suppression(sent):
    apply(about(sent, "hard_bounce"))
    db.session.execute(delete(Suppression))
    apply(about(sent, "hard_bounce", NO_SUCH_USER))
    assert suppressions() == []


def test_a_late_bounce_of_the_old_address_leaves_the_corrected_email_alone(mail, sent):
    apply(about(sent, "delayed"))
    resend_to(the_email(), "ann@example.org")
    assert the_email().delivery is None
    send()
    apply(about(mail.received[1], "delivered"), about(sent, "hard_bounce"))
    assert [the_email().delivery, *(each.delivery for each in proofs())] == ["delivered", "bounced", "delivered"]
    assert (suppressions(), receipts()) == ([("ann@example.com", True)], 1)


@pytest.mark.parametrize("by", ["token", "relay's id"])
def test_a_report_that_comes_before_the_outcome_is_applied_with_it(handed_over, by):
    by_id = Report(ReportKind.HARD_BOUNCE, "ann@example.com", relay_id="0100-abc")
    assert apply(early(handed_over, ReportKind.HARD_BOUNCE) if by == "token" else by_id) == 1
    outcomes.record([handed_over.sent("250 Ok 0100-abc", None)])
    assert (the_email().delivery, proofs()[0].delivery, the_email().early_reports) == ("bounced", "bounced", None)
    assert (suppressions(), receipts()) == ([("ann@example.com", True)], 0)


def test_an_early_report_on_another_message_to_the_buyer_is_dropped(handed_over):
    apply(Report(ReportKind.HARD_BOUNCE, "ann@example.com", relay_id="0100-other"))
    outcomes.record([handed_over.sent("250 Ok 0100-abc", None)])
    assert (the_email().delivery, suppressions()) == (None, [])


def test_a_delivery_settles_a_doubt_and_gives_its_proof_once(mail, waiting):
    mail.on["DATA"] = HANG_UP
    send()
    apply(about(mail.only, "delayed"))
    assert (the_email().status, proofs()) == (Status.FAILED, [])
    for _ in range(2):
        apply(about(mail.only, "delivered"))
    assert (the_email().status, the_email().error, the_email().delivery, receipts()) == ("sent", None, "delivered", 1)
    assert [(each.file_name, each.delivery) for each in proofs()] == [("sheet.pdf", "delivered")]
    assert sent_and_delivered() == (1, 1)


@pytest.mark.parametrize("report_first", [True, False])
def test_a_delivery_settles_a_lost_workers_email_with_a_proof_that_a_late_outcome_replaces(handed_over, report_first):
    change_emails(lease_until=ago(seconds=1))
    steps = [expire_leases, lambda: apply(early(handed_over, ReportKind.DELIVERED))]
    for step in reversed(steps) if report_first else steps:
        step()
    assert (the_email().status, the_email().delivery) == ("sent", "delivered")
    assert [(each.file_name, each.delivery) for each in proofs()] == [("sheet.pdf", "delivered")]
    outcomes.record([handed_over.sent("250 Ok", None)])
    assert [(each.reply, each.delivery) for each in proofs()] == [("250 Ok", "delivered")]
    assert ([each.result for each in the_email().history], receipts()) == ([Result.ACCEPTED], 1)
    assert sent_and_delivered() == (1, 1)


def test_a_lost_workers_late_failure_does_not_hide_the_delivery_of_what_another_has_sent(mail, waiting):
    (lost,) = prepare(claim(1, idle=True))
    change_emails(lease_until=ago(seconds=1))
    send()
    outcomes.record([lost.failed(reasons.CONNECTION_LOST)])
    apply(about(mail.only, "hard_bounce"))
    assert (the_email().status, the_email().delivery) == ("sent", "bounced")


def test_deliveries_take_the_same_statements_however_many_they_are(mail):
    make_rule()
    report(*(placed(str(number), email=f"b{number}@example.com") for number in range(12)))
    send()
    counts = []
    for batch in (mail.received[:1], mail.received[1:]):
        with noted_queries(lambda statement, _: statement) as statements:
            apply(*(about(each, "delivered") for each in batch))
        counts.append(len(statements))
    assert counts[0] == counts[1]


def test_reports_are_exported_and_erased_with_their_buyer(sent):
    apply(about(sent, "hard_bounce", NO_SUCH_USER))
    assert export("ann@example.com")["attempts"][0]["reports"][0]["reply"] == NO_SUCH_USER
    erase("ann@example.com")
    assert apply(Report(ReportKind.COMPLAINED, "ann@example.com", token=token_of(sent))) == 0
    held = (the_email().delivery_reply, proofs()[0].delivery_reply, db.session.scalar(select(DeliveryReport.reply)))
    assert held == ("550", "550", "550")


def test_reports_are_pruned_with_their_email_and_the_proof_keeps_the_delivery(sent):
    apply(about(sent, "delivered"))
    change_emails(finished_at=ago(days=91))
    list(prune())
    assert (db.session.scalar(select(DeliveryReport.kind)), proofs()[0].delivery) == (None, "delivered")


@pytest.mark.parametrize(
    ("reply", "id"),
    [
        ("250 Ok 0100018c-1b2c-000000", "0100018c-1b2c-000000"),
        ("250 Ok: queued as W8eQm-3uRq_x", "W8eQm-3uRq_x"),
        ("250 2.0.0 OK: queued as <2026.1@smtp-relay.example>", "2026.1@smtp-relay.example"),
        ("250 Great success", None),
        ("250 2.0.0", None),
    ],
)
def test_the_relays_id_is_read_from_its_reply(reply, id):
    assert relay_id_in(reply) == id
