"""Every place that an admin looks at says what holds mail, and since when."""

import pytest
from sqlalchemy import update

from pm.extensions.database import db
from pm.health.metrics import Metrics
from pm.outbox import reasons
from pm.outbox.relay_trouble.models import Outage
from pm.sending.sender import send_due
from tests.support.admin import rows_of
from tests.support.builders import ago, make_rule, placed, report, send, the_email
from tests.support.commands import pm


@pytest.fixture
def throttled(mail):
    mail.on["MAIL"] = "454 Throttling failure: Daily message quota exceeded."
    make_rule()
    report(placed())
    send()
    db.session.execute(update(Outage).values(since=ago(hours=2)))
    return the_email()


def test_the_log_and_the_explanation_name_the_outage(admin, throttled):
    assert "On hold" in " ".join(rows_of(admin.get("/log"))[0])
    page, order = admin.get(f"/log/{throttled.id}").words, admin.get(f"/orders/{throttled.order_id}").words
    assert f"This email is on hold. {reasons.THROTTLED}." in page
    assert f"It is held back. {reasons.THROTTLED}." in order
    assert all("The trouble with the mail server began on" in words for words in (page, order))


def test_the_doctor_and_the_metrics_name_it_though_the_login_works(throttled, mail):
    def seconds():
        return next(each.samples[0].value for each in Metrics().collect() if each.name == "pm_outage_seconds")

    output = pm("doctor", status=1).output
    assert "began 2 hours ago" in output
    assert reasons.THROTTLED in output
    assert seconds() == pytest.approx(7200, abs=100)
    mail.on.clear()
    send()
    assert seconds() == 0


def test_a_connection_test_that_works_ends_the_pause(admin, throttled, mail):
    mail.on.clear()
    send_due()
    assert mail.received == []
    admin.submit("/settings/mail-server", test="1")
    send_due()
    assert the_email().status == "sent"
