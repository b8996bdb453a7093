from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import select

from pm import clock
from pm.accounts import sign_in as tries
from pm.accounts.first_admin import setup_path
from pm.accounts.models import AuditEntry, User
from pm.extensions.database import db
from tests.support.admin import PASSWORD, AdminClient, errors_of, make_user
from tests.support.commands import pm

ANN = "ann@example.com"


def try_password(client, password, email=ANN, path="/login", address="192.0.2.1"):
    return client.post(path, data={"email": email, "password": password}, environ_base={"REMOTE_ADDR": address})


def is_signed_in(client):
    return client.get("/profile").status_code == 200


def sign_in_trail():
    entries = db.session.scalars(select(AuditEntry).where(AuditEntry.action.contains("sign")).order_by(AuditEntry.id))
    return [(entry.actor, entry.action) for entry in entries]


def test_signing_in_leads_to_the_page_that_was_wanted(visitor):
    make_user(email=ANN)
    login = visitor.get("/users?sort=-email").location
    assert try_password(visitor, PASSWORD, " Ann@Example.com ", login).location == "/users?sort=-email"
    assert is_signed_in(visitor)


@pytest.mark.one_database
@pytest.mark.parametrize(
    "target", ["https://a.example", "//a.example", "/%5Ca.example", "/%09/a.example", "javascript:1"]
)
def test_signing_in_never_leads_to_another_site(visitor, target):
    make_user(email=ANN)
    home = try_password(visitor, PASSWORD).location
    assert try_password(visitor, PASSWORD, path=f"/login?next={target}").location == home


def test_a_wrong_password_an_unknown_address_and_a_disabled_user_read_alike(visitor):
    make_user(email=ANN)
    make_user(email="gone@example.com", active=False)
    attempts = [("wrong", ANN), (PASSWORD, "who\0@example.com"), (PASSWORD, "gone@example.com")]
    assert len({errors_of(try_password(visitor, *attempt))[""] for attempt in attempts}) == 1
    assert not is_signed_in(visitor)


def test_five_wrong_passwords_stop_that_client_for_a_quarter_of_an_hour(visitor):
    make_user(email=ANN)
    for _ in range(5):
        try_password(visitor, "wrong")
    assert "Too many tries" in errors_of(try_password(visitor, PASSWORD))[""]
    with time_machine.travel(clock.now() + timedelta(minutes=16)):
        assert try_password(visitor, PASSWORD).status_code == 302


def test_a_strangers_guesses_do_not_lock_out_the_owner(visitor):
    make_user(email=ANN)
    for _ in range(6):
        try_password(visitor, "wrong", address="192.0.2.66")
    assert try_password(visitor, PASSWORD).status_code == 302


def test_guesses_spread_over_clients_are_limited_too(visitor, monkeypatch):
    monkeypatch.setattr(tries, "TRIES_FOR_ACCOUNT", 3)
    make_user(email=ANN)
    for number in range(3):
        try_password(visitor, "wrong", address=f"192.0.2.{100 + number}")
    assert "Too many tries" in errors_of(try_password(visitor, PASSWORD))[""]


def test_behind_one_address_guesses_lock_only_their_accounts_and_a_reset_opens_those(visitor):
    make_user(email=ANN)
    make_user(email="bob@example.com")
    for email in [ANN, *(f"guess{number}@example.com" for number in range(10))] * 5:
        assert "Check the email address" in errors_of(try_password(visitor, "wrong", email))[""]
    assert "Too many tries" in errors_of(try_password(visitor, PASSWORD))[""]
    assert try_password(visitor, PASSWORD, "bob@example.com").status_code == 302
    pm("user", "reset", ANN, "--password-stdin", input="a new password\n")
    assert try_password(visitor, "a new password").status_code == 302


def test_sign_ins_enter_the_audit_trail_but_not_what_a_stranger_typed(visitor):
    make_user(email=ANN)
    try_password(visitor, "wrong", "my password, in the wrong field")
    try_password(visitor, "wrong")
    try_password(visitor, PASSWORD)
    visitor.post("/logout")
    assert sign_in_trail() == [(ANN, "failed to sign in"), (ANN, "signed in"), (ANN, "signed out")]


@pytest.mark.one_database
def test_signing_out_makes_a_copy_of_the_cookie_worthless(app, admin):
    copy = AdminClient(app, app.response_class)
    copy.set_cookie("pm_session", admin.get_cookie("pm_session").value)
    assert is_signed_in(copy)
    admin.post("/logout")
    assert (is_signed_in(admin), is_signed_in(copy)) == (False, False)


@pytest.mark.one_database
@pytest.mark.parametrize(("base_url", "secure"), [(None, False), ("https://localhost", True)])
def test_the_cookie_is_hidden_from_scripts_and_secure_under_https(visitor, configure, base_url, secure):
    configure(base_url=base_url)
    visitor.get("/login")
    cookie = visitor.get_cookie("pm_session")
    assert (cookie.http_only, cookie.same_site, cookie.secure) == (True, "Lax", secure)


def test_the_printed_link_makes_the_first_admin_once(app, visitor):
    path = setup_path()
    assert visitor.get("/setup/wröng").status_code == 404
    assert "password" in errors_of(visitor.submit(path, email=ANN, password="short"))
    visitor.submit(path, email=ANN, password=PASSWORD, timezone="Europe/Berlin")
    assert visitor.get("/users").status_code == 200

    AdminClient(app, app.response_class).submit(path, email="late@example.com", password=PASSWORD)
    user = db.session.scalars(select(User)).one()
    assert (user.email, user.timezone, user.password_hash[:10]) == (ANN, "Europe/Berlin", "$argon2id$")
    assert setup_path() is None


def test_changing_ones_password_needs_the_old_one_and_ends_the_other_sessions(app, admin):
    elsewhere = AdminClient(app, app.response_class).sign_in(admin.user)
    assert "current" in errors_of(admin.submit("/profile/password", current="wrong", password="a new password"))
    admin.submit("/profile/password", current=PASSWORD, password="a new password")
    assert (is_signed_in(admin), is_signed_in(elsewhere)) == (True, False)
    assert try_password(elsewhere, "a new password", admin.user.email).status_code == 302


@pytest.mark.one_database
def test_dates_follow_the_profiles_language_and_time_zone(admin):
    with time_machine.travel("2026-12-31T23:30:00Z", tick=False):
        admin.sign_in(admin.user)
        assert "timezone" in errors_of(admin.submit("/profile", locale="", timezone="Mars/Olympus"))
        admin.submit("/profile", locale="en_GB", timezone="europe/berlin")
        assert "1 Jan 2027, 00:30" in admin.get("/audit").words


@pytest.mark.one_database
@pytest.mark.parametrize(("wishes", "language"), [("xx, en-GB;q=0.5", "en-GB"), ("*", "en"), ("../..", "en")])
def test_without_a_profile_the_browser_chooses_the_language(visitor, wishes, language):
    response = visitor.get("/login", headers={"Accept-Language": wishes})
    assert response.html.css_first("html").attrs["lang"] == language


def test_a_client_that_keeps_failing_gets_one_password_checked_at_a_time(visitor, monkeypatch):
    monkeypatch.setattr(tries, "TRIES_BEFORE_SLOWING", 2)
    make_user(email=ANN)
    for name in ("x", "y"):
        try_password(visitor, "a guess", email=f"{name}@example.com")
    with tries._slow_lane:
        assert "Too many sign-ins at once" in try_password(visitor, PASSWORD).text
        assert "Check the email address" in try_password(visitor, "a guess", address="192.0.2.2").text
    try_password(visitor, PASSWORD)
    assert (is_signed_in(visitor), tries._slow_lane.locked()) == (True, False)
