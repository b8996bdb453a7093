from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import select

from pm import clock
from pm.accounts import two_factor
from pm.accounts.models import AuditEntry
from pm.extensions.database import Model, db
from tests.accounts.test_races import successes
from tests.support.admin import PASSWORD, AdminClient, errors_of, make_user
from tests.support.commands import pm
from tests.support.sign_in import SECRET, code_at, give_password, give_two_factor, is_signed_in

one_database = pytest.mark.one_database


@pytest.fixture
def ann(app):
    user = make_user()
    user.codes = give_two_factor(user)
    return user


def gets_in(app, user, code):
    give_password(browser := AdminClient(app, app.response_class), user)
    browser.submit("/login/code", code=code)
    return is_signed_in(browser)


def offered_secret(client):
    return client.get("/profile/two-factor/new").html.css_first("#secret").text()


def test_setting_it_up_needs_the_password_and_a_code_and_ends_the_other_sessions(app, admin, visitor):
    visitor.sign_in(admin.user)
    code, path = code_at(secret=offered_secret(admin)), "/profile/two-factor/new"
    assert "current" in errors_of(admin.submit(path, current="wrong", code=code))
    assert "code" in errors_of(admin.submit(path, current=PASSWORD, code="ü12345"))
    codes = admin.submit(path, current=PASSWORD, code=code).html.css_first("#codes").text().split()
    assert (len(set(codes)), is_signed_in(admin), is_signed_in(visitor)) == (10, True, False)
    assert (gets_in(app, admin.user, code), gets_in(app, admin.user, codes[0])) == (False, True)


@one_database
def test_a_typed_code_is_not_shown_again(ann, visitor):
    visitor.sign_in(ann)
    page = visitor.submit("/profile/two-factor", current="wrong", code=ann.codes[0])
    assert ("current" in errors_of(page), ann.codes[0] in page.text) == (True, False)


@one_database
def test_the_next_user_of_a_browser_is_offered_another_secret(admin):
    first = offered_secret(admin)
    give_password(admin, make_user())
    assert offered_secret(admin) == offered_secret(admin) != first


def test_the_password_alone_opens_nothing_and_the_code_leads_to_the_page_that_was_wanted(ann, visitor):
    asking = give_password(visitor, ann, path="/login?next=/users").location
    assert not is_signed_in(visitor)
    code = code_at(30)
    assert visitor.post(asking, data={"code": f" {code[:3]}\xa0{code[3:]} "}).location == "/users"
    assert is_signed_in(visitor)


def test_a_code_of_either_kind_works_once(app, ann):
    for code in (code_at(30), ann.codes[0].upper()):
        assert [gets_in(app, ann, code), gets_in(app, ann, code)] == [True, False]


def test_of_two_requests_with_one_code_one_gets_in(app, ann):
    user_id, code, model = ann.id, code_at(30), type(ann)
    db.session.commit()
    assert successes(app, *[lambda: two_factor.use_code(db.session.get(model, user_id), code, "")] * 2) == 1


@one_database
def test_a_code_from_another_minute_or_another_user_is_refused(app, ann):
    others = give_two_factor(make_user())
    with time_machine.travel(clock.now() + timedelta(hours=1), tick=False):
        tried = (code_at(-60), code_at(60), others[0], code_at(-30))
        assert [gets_in(app, ann, code) for code in tried] == [False, False, False, True]


def test_five_wrong_codes_stop_the_guessing_even_with_a_new_sign_in_for_each(app, ann):
    assert not any(gets_in(app, ann, code) for code in [*["12345"] * 5, code_at(30)])
    with time_machine.travel(clock.now() + timedelta(minutes=16)):
        assert gets_in(app, ann, code_at())


@one_database
def test_the_code_must_follow_the_password_within_ten_minutes(ann, visitor):
    give_password(visitor, ann)
    with time_machine.travel(clock.now() + timedelta(minutes=11)):
        assert "has expired" in visitor.submit("/login/code", code=code_at()).words


@one_database
def test_a_new_password_ends_a_sign_in_that_waits_for_its_code(ann, admin, visitor):
    give_password(visitor, ann)
    admin.submit(f"/users/{ann.id}", email=ann.email, role="admin", active="y", password="a new password")
    assert "has expired" in visitor.submit("/login/code", code=code_at(30)).words


def test_a_role_that_requires_it_opens_only_its_set_up_until_then(admin, sign_in):
    clerk = sign_in(permissions=["log"])
    admin.submit(f"/users/roles/{clerk.user.role_id}", name="clerk", permissions="log", requires_two_factor="y")
    assert {clerk.get("/log").location, clerk.post("/log/cancel").location} == {"/profile/two-factor/new"}
    clerk.submit("/profile/two-factor/new", current=PASSWORD, code=code_at(secret=offered_secret(clerk)))
    assert clerk.get("/log").status_code == 200
    admin.submit(f"/users/{clerk.user.id}/two-factor/off", confirmed="yes")
    assert (clerk.get("/log").location, clerk.post("/logout").location) == ("/profile/two-factor/new", "/login")


@one_database
def test_new_recovery_codes_replace_the_old_and_switching_off_needs_a_code(app, ann, visitor):
    path = "/profile/two-factor"
    page = visitor.sign_in(ann).submit(path, current=PASSWORD, code=ann.codes[0])
    assert "code" in errors_of(visitor.submit(path, current=PASSWORD, code=ann.codes[1], off="yes"))
    assert ann.has_two_factor
    visitor.submit(path, current=PASSWORD, code=page.html.css_first("#codes").text().split()[0], off="yes")
    assert (ann.has_two_factor, two_factor.recovery_codes_left(ann)) == (False, 0)


def test_pm_user_reset_leaves_the_new_password_as_the_only_way_in(ann, visitor):
    ann.sso_issuer, ann.sso_subject = "https://id.example", "7"
    db.session.commit()
    pm("user", "reset", ann.email, "--password-stdin", input="a new password\n")
    give_password(visitor, ann, "a new password")
    assert (is_signed_in(visitor), two_factor.recovery_codes_left(ann), ann.sso_subject) == (True, 0, None)


@one_database
def test_the_trail_tells_of_codes_but_no_table_holds_one(app, ann):
    gets_in(app, ann, "12345")
    gets_in(app, ann, ann.codes[0])
    assert {"entered a wrong code", "used a recovery code"} <= set(db.session.scalars(select(AuditEntry.action)))
    stored = str([db.session.execute(select(table)).all() for table in Model.metadata.tables.values()])
    assert not [text for text in (SECRET, ann.codes[1], ann.codes[1].replace("-", "")) if text in stored]
