"""Mailings that are frozen, scheduled and approved."""

from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import select

from pm import clock
from pm.accounts.models import AuditEntry
from pm.content.models import Template
from pm.errors import UserError
from pm.extensions.database import db
from pm.mailings import actions
from pm.outbox.models import Mailing
from pm.outbox.rescheduling import rescheduling
from pm.retention.pruning import prune
from pm.rules.hours import WEEKDAYS
from pm.setup.actions import delete_content
from pm.setup.pictures import delete_picture
from tests.support.admin import errors_of
from tests.support.builders import emails, make_rule, make_source, make_template, send, set_settings, the_email
from tests.support.commands import pm
from tests.support.mailings import counted, load, queued, walked
from tests.support.pictures import make_picture


@pytest.fixture
def rule(app):
    make_source()
    load("1001")
    return make_rule(template=make_template('<p>Stop using it.</p><img src="cid:kettle">'), active=False)


def reword(rule):
    db.session.get(Template, rule.template_id).body = "<p>Carry on.</p>"
    db.session.commit()


def requested(rule, admin):
    set_settings(mailing_approval="on")
    mailing = counted(rule)
    page = admin.submit(f"/mailings/{mailing.id}/confirm", seen=mailing.fingerprint)
    assert "Waits for a second user's approval" in page.words
    return f"/mailings/{mailing.id}"


def test_the_confirmed_text_is_sent_and_kept_whatever_becomes_of_the_template(rule, mail, admin):
    picture, mailing = make_picture(), queued(rule)
    delete_content(db.session.get(Template, rule.template_id))
    send()
    assert "Stop using it." in mail.only.text
    with time_machine.travel(clock.now() + timedelta(days=3000)):
        list(prune())
    assert "Stop using it." in admin.get(f"/mailings/{mailing.id}/text").words
    with pytest.raises(UserError, match=f"#{mailing.id}"):
        delete_picture(picture)


def test_a_text_that_changed_after_the_count_is_not_confirmed_even_from_an_old_tab(rule):
    mailing = counted(rule)
    seen = mailing.fingerprint
    reword(rule)
    assert not actions.confirm(mailing, "ann@shop.example", seen)
    assert not actions.confirm(walked(mailing), "ann@shop.example", seen)
    assert actions.confirm(mailing, "ann@shop.example", mailing.fingerprint)


def test_a_second_user_approves_the_text_and_the_buyers_that_the_first_confirmed(rule, mail, admin, sign_in):
    path, second = requested(rule, admin), sign_in("admin")
    reword(rule)
    load("1002", email="bob@example.com")
    assert "Another user must approve" in admin.submit(f"{path}/approve").words
    admin.submit(f"{path}/confirm")
    assert "already confirmed" in admin.submit(f"{path}/unknown-lots", included="yes").words
    with time_machine.travel(clock.now() + timedelta(days=3)):
        actions.plan(rule)  # which clears away old plans
    assert not emails()
    assert "Waits for a second user's approval" in second.get("/mailings").words
    assert "Approve for 1 buyer" in second.get(path).words
    for _ in range(2):
        assert f"Approved by {second.user.email}" in second.submit(f"{path}/approve").words
    send()
    assert (mail.recipients, "Stop using it." in mail.only.text) == (["ann@example.com"], True)
    trail = select(AuditEntry.action, AuditEntry.actor).filter_by(kind="mailings").order_by(AuditEntry.id)
    assert db.session.execute(trail).all() == [
        ("submitted for approval", admin.user.email),
        ("approved", second.user.email),
    ]


def test_neither_a_rejected_nor_an_unconfirmed_mailing_can_be_approved(rule, admin, sign_in):
    path, second = requested(rule, admin), sign_in("admin")
    second.submit(f"{path}/reject", confirmed="yes")
    assert second.submit(f"{path}/approve").status_code == 404
    assert "not waiting for approval" in second.submit(f"/mailings/{counted(rule).id}/approve").words
    assert not emails()


def test_the_command_waits_for_approval_too(rule):
    set_settings(mailing_approval="on")
    assert "waits for a user to approve" in pm("mailing", "start", rule.code, "--yes").output
    assert not emails()


@pytest.mark.one_database  # PostgreSQL's clock does not travel
def test_a_scheduled_mailing_goes_at_its_time_and_not_before(rule, mail, admin):
    at = clock.now() + timedelta(days=2)
    pm("mailing", "start", rule.code, "--yes", "--at", at.isoformat())
    send()
    assert not mail.received
    assert "Scheduled" in admin.get("/mailings").words
    with time_machine.travel(at + timedelta(seconds=1)):
        send()
    assert mail.recipients == ["ann@example.com"]


def test_new_sending_hours_never_move_an_email_before_its_schedule(rule):
    at = clock.now().replace(hour=3, minute=0, second=0, microsecond=0) + timedelta(days=5)
    rule.hours = {"days": list(WEEKDAYS), "from": "09:00", "to": "17:00"}
    db.session.commit()
    queued(rule, send_at=at)
    assert the_email().scheduled_at == at.replace(hour=9)
    with rescheduling():
        rule.hours = None
        db.session.commit()
    assert the_email().scheduled_at == at


def test_the_form_reads_the_time_in_the_users_zone_and_refuses_one_out_of_range(rule, sign_in):
    admin, day = sign_in("admin", timezone="Asia/Tokyo"), clock.now().date() + timedelta(days=3)
    for wrong in ("2020-01-01T09:00", "0001-01-01T00:00", "9999-12-31T23:59", "soon"):
        assert "send_at" in errors_of(admin.submit("/mailings/new", rule=rule.id, send_at=wrong))
    assert "Schedule for 1 buyer" in admin.submit("/mailings/new", rule=rule.id, send_at=f"{day}T10:00").words
    assert db.session.scalar(select(Mailing.send_at)).isoformat() == f"{day}T01:00:00+00:00"
