import pytest

from pm.extensions.database import db
from pm.health.checks import findings
from pm.health.figures import backlog
from pm.mailings import report as mailing_report
from pm.mailings import rule_report
from pm.outbox.by_hand.changes import resend_to
from pm.outbox.delivery import mailing_pause
from pm.outbox.models import Delivery
from tests.support.builders import emails, make_rule, make_source, placed, report, send, set_settings
from tests.support.delivery import NO_SUCH_USER, about, apply
from tests.support.mailings import load, queued


@pytest.fixture
def mailing(mail):
    """Of 30 emails, of which 12 are sent."""
    make_source()
    for number in range(30):
        load(str(number), email=f"b{number}@example.com")
    mailing = queued(make_rule())
    set_settings(batch_size=15)
    send()
    assert len(mail.received) == 12
    return mailing


def banners():
    return [each.words for each in findings() if each.topic == "mailing"]


@pytest.mark.parametrize(("kind", "count", "words"), [("hard_bounce", 10, "bounced"), ("complained", 3, "as spam")])
def test_a_high_rate_pauses_the_mailing_but_no_orders_email(mail, mailing, kind, count, words):
    apply(*(about(each, kind) for each in mail.received[: count - 1]))
    assert banners() == []
    apply(about(mail.received[count - 1], kind))
    assert (words in banners()[0], backlog().size) == (True, 0)
    report(placed("new"))
    send()
    assert mail.recipients[12:] == ["ann@example.com"]


def test_a_low_rate_pauses_nothing(mail, mailing, monkeypatch):
    monkeypatch.setitem(mailing_pause.LIMITS, Delivery.BOUNCED, mailing_pause.Limit(2, 5, "high"))
    apply(*(about(each, "hard_bounce") for each in mail.received[:2]))
    assert banners() == []


def test_a_resumed_mailing_is_judged_by_its_later_emails(mail, mailing, admin):
    apply(*(about(each, "hard_bounce") for each in mail.received[:10]))
    assert "Resume the mailing" in admin.get(f"/mailings/{mailing.id}").words
    assert "on hold. The mailing is paused" in admin.get(f"/log/{emails()[-1].id}").words
    admin.post(f"/mailings/{mailing.id}/resume")
    apply(about(mail.received[10], "hard_bounce"))
    send()
    assert (banners(), len(mail.received)) == ([], 24)


def test_a_bounced_buyer_is_not_reached_until_corrected_and_resent_even_in_a_pause(mail, mailing):
    apply(*(about(each, "hard_bounce", NO_SUCH_USER) for each in mail.received[:10]))
    assert mailing_report.progress(mailing) == {"reached": 2, "not reached": 10, "waiting": 18}
    reasons = {row["reason"] for row in rule_report.rows(mailing.rule_id) if row["status"] == "not_reached"}
    assert reasons == {f"The email bounced: {NO_SUCH_USER}"}
    resend_to(next(each for each in emails() if each.delivery), "right@example.com")
    db.session.commit()
    send()
    assert mailing_report.progress(mailing) == {"reached": 3, "not reached": 9, "waiting": 18}


def test_a_mailing_does_not_skip_a_buyer_whose_email_bounced(mail):
    rule = make_rule()
    report(placed())
    send()
    queued(rule)
    apply(about(mail.only, "soft_bounce"))
    assert [(row["status"], row["reason"]) for row in rule_report.rows(rule.id)] == [
        ("not_reached", "The email bounced")
    ]
    queued(rule)
    send()
    assert [row["status"] for row in rule_report.rows(rule.id)] == ["reached"]
