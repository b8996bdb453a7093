import logging
import re
from datetime import timedelta

import pytest
import time_machine

from pm import clock
from pm.accounts import two_factor
from pm.extensions.database import db
from pm.jobs.background_tasks import BACKGROUND_TASKS
from pm.system.logs import Formatter
from tests.support.admin import errors_of, make_user
from tests.support.sign_in import code_at, give_password, give_two_factor, is_signed_in

one_database = pytest.mark.one_database
NEW = "a new password"


def run_job():
    task = BACKGROUND_TASKS["passwords"]
    for user_id in list(task.due()) * 2:  # a step may be repeated
        task.step(user_id)


def link_for(user, visitor, mail):
    visitor.submit("/login/reset", email=user.email)
    run_job()
    return re.search(r"/login/reset/[\w-]+", mail.only.text)[0]


def later(**time):
    return time_machine.travel(clock.now() + timedelta(**time))


def test_the_mailed_link_sets_a_password_once_and_ends_all_sessions(admin, visitor, mail):
    link = link_for(admin.user, visitor, mail)
    assert (mail.recipients, visitor.get(link).status_code) == ([admin.user.email], 200)
    assert "password" in errors_of(visitor.submit(link, password="short"))
    visitor.submit(link, password=NEW)
    assert (is_signed_in(admin), is_signed_in(visitor)) == (False, False)
    assert "was used before" in visitor.submit(link, password="another password").words
    give_password(visitor, admin.user, NEW)
    assert is_signed_in(visitor)


def test_the_page_does_not_tell_who_has_an_account_and_mails_a_user_once_in_a_quarter_of_an_hour(visitor, mail):
    make_user(email="ann@example.com")
    make_user(email="gone@example.com", active=False)
    pages = set()
    for email in (" Ann@Example.com", "ann@example.com", "gone@example.com", "who\0@example.com"):
        pages.add(visitor.submit("/login/reset", email=email).words)
        run_job()
    assert (len(pages), mail.recipients) == (1, ["ann@example.com"])


@one_database
def test_the_link_leads_to_the_public_address(visitor, mail, configure):
    configure(base_url="https://pm.example")
    assert "https://pm.example" + link_for(make_user(), visitor, mail) in mail.only.text


@one_database
def test_the_link_lasts_an_hour(visitor, mail):
    link = link_for(make_user(), visitor, mail)
    with later(minutes=61):
        assert "has expired" in visitor.submit(link, password=NEW).words


@one_database
@pytest.mark.parametrize("change", [{"email": "new@example.com"}, {"password": NEW}, {"active": ""}])
def test_a_new_address_a_new_password_or_disabling_ends_the_link(admin, visitor, mail, change):
    link = link_for(user := make_user(), visitor, mail)
    admin.submit(f"/users/{user.id}", **{"email": user.email, "role": "admin", "active": "y"} | change)
    assert "has expired" in visitor.submit(link, password=NEW).words


@one_database
def test_the_link_does_not_get_round_the_second_factor(visitor, mail):
    give_two_factor(user := make_user())
    link, old = link_for(user, visitor, mail), user.password_hash
    for wrong in ("", "wrong"):
        assert "code" in errors_of(visitor.submit(link, password=NEW, code=wrong))
    code = code_at(30)
    assert "password" in errors_of(visitor.submit(link, password="short", code=code))
    db.session.refresh(user)
    assert user.password_hash == old
    visitor.submit(link, password=NEW, code=code)
    assert (give_password(visitor, user, NEW).location, is_signed_in(visitor)) == ("/login/code", False)


def test_while_a_role_could_divert_links_only_users_with_a_second_factor_get_one(admin, visitor, mail):
    make_user(permissions=["config"])
    assert "Only users with two-factor sign-in" in visitor.get("/login/reset").words
    give_two_factor(careful := make_user())
    pages = {visitor.submit("/login/reset", email=user.email).words for user in (admin.user, careful)}
    run_job()
    assert (len(pages), mail.recipients) == (1, [careful.email])
    assert "for lack of a second factor" in admin.get("/audit").words


@one_database
def test_a_link_ends_when_its_user_loses_the_second_factor_that_it_needed(visitor, mail):
    make_user(permissions=["config"])
    give_two_factor(user := make_user())
    link = link_for(user, visitor, mail)
    two_factor.switch_off(user)
    assert "has expired" in visitor.submit(link, password=NEW).words


@one_database
def test_the_link_shuts_out_whoever_used_the_old_password_to_link_single_sign_on(visitor, mail):
    user = make_user(sso_issuer="https://id.example", sso_subject="intruder")
    visitor.submit(link_for(user, visitor, mail), password=NEW)
    db.session.refresh(user)
    assert (user.sso_issuer, user.sso_subject) == (None, None)


@one_database
def test_an_error_on_the_links_page_logs_no_link(visitor, mail):
    record = logging.makeLogRecord({"msg": f"Exception on {link_for(make_user(), visitor, mail)} [POST]"})
    assert Formatter().format(record) == "Exception on /login/reset/[token] [POST]"


def test_a_link_that_could_not_be_mailed_is_in_the_trail_and_is_tried_again(admin, visitor, mail, configure):
    visitor.submit("/login/reset", email=admin.user.email)
    configure(smtp_url=None)
    run_job()
    assert "could not mail a password link" in admin.get("/audit").words.lower()
    configure(smtp_url=mail.url)
    with later(minutes=6):
        run_job()
    assert mail.recipients == [admin.user.email]


@one_database
def test_without_a_mail_server_the_page_promises_nothing(visitor):
    assert "No link can be mailed" in visitor.submit("/login/reset", email=make_user().email).words
