from datetime import timedelta

import pytest
import time_machine

from pm import clock
from pm.accounts.sessions import find_session, open_session, sessions_of
from tests.support.admin import PASSWORD, make_user, rows_of
from tests.support.sign_in import give_password, is_signed_in

FIREFOX = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"


def test_a_user_sees_where_they_are_signed_in_and_ends_one_session(admin, visitor):
    login = {"email": admin.user.email, "password": PASSWORD}
    visitor.post("/login", data=login, headers={"User-Agent": FIREFOX}, environ_base={"REMOTE_ADDR": "192.0.2.7"})
    other, own = rows_of(page := admin.get("/profile/sessions"))
    assert (other[:2], own[3]) == (["Firefox, Windows", "192.0.2.7"], "This one")
    admin.post(page.html.css_first(".grid form").attrs["action"])
    assert (is_signed_in(admin), is_signed_in(visitor)) == (True, False)


def test_ending_all_others_spares_this_one_and_other_users(admin, visitor, sign_in):
    visitor.sign_in(admin.user)
    colleague = sign_in()
    admin.post("/profile/sessions/end")
    admin.post(f"/profile/sessions/{sessions_of(colleague.user)[0].id}/end")
    assert [is_signed_in(each) for each in (admin, visitor, colleague)] == [True, False, True]


def test_an_admin_ends_a_users_sessions(admin, sign_in):
    clerk = sign_in("support")
    admin.post(f"/users/{clerk.user.id}/sessions/end")
    assert (is_signed_in(clerk), "ended sessions" in admin.get("/audit").words.lower()) == (False, True)


@pytest.mark.one_database
def test_signing_out_or_in_again_ends_only_this_browsers_session(admin, visitor):
    for _ in range(2):
        give_password(visitor, admin.user)
    assert len(sessions_of(admin.user)) == 2
    visitor.post("/logout")
    assert (is_signed_in(admin), len(sessions_of(admin.user))) == (True, 1)


def test_a_session_ends_after_fourteen_days(app):
    token = open_session(make_user())
    for days, lasts in ((13, True), (14, False)):
        with time_machine.travel(clock.now() + timedelta(days=days, seconds=1)):
            assert bool(find_session(token)) == lasts
