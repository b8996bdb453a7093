import pytest

from pm.accounts.actions import role_named
from pm.accounts.sign_in import find_user
from tests.support.admin import PASSWORD, errors_of, make_user, queries_for, rows_of
from tests.support.builders import make_store


def edit(client, user, **changes):
    fields = {"email": user.email, "role": user.role.name, "active": "y"} | changes
    return client.submit(f"/users/{user.id}", **fields)


def test_a_new_user_can_sign_in_with_their_role(admin, visitor):
    response = admin.submit("/users/new", email="Ann@Example.com", role="support", password=PASSWORD)
    assert rows_of(response)[0][:3] == ["ann@example.com", "support", "Active"]
    visitor.submit("/login", email="ann@example.com", password=PASSWORD)
    assert (visitor.get("/profile").status_code, visitor.get("/users").status_code) == (200, 403)


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("field", "text"), [("email", "ann"), ("email", "TAKEN@example.com"), ("password", "short"), ("role", "")]
)
def test_a_new_user_with_a_mistake_is_refused_beside_its_field(admin, field, text):
    make_user(email="taken@example.com")
    fields = {"email": "ann@example.com", "role": "support", "password": PASSWORD} | {field: text}
    assert list(errors_of(admin.submit("/users/new", **fields))) == [field]
    assert find_user("ann@example.com") is None


def test_disabling_a_user_ends_their_sessions_for_good(admin, sign_in):
    agent = sign_in("support")
    edit(admin, agent.user, active="")
    assert agent.get("/profile").status_code == 302
    edit(admin, agent.user)
    assert agent.get("/profile").status_code == 302


@pytest.mark.one_database
def test_a_new_password_ends_the_users_sessions_but_not_the_admins_own(admin, sign_in):
    agent = sign_in("support")
    for user in (agent.user, admin.user):
        edit(admin, user, password="a new password")
    assert (agent.get("/profile").status_code, admin.get("/profile").status_code) == (302, 200)


def test_the_last_admin_cannot_be_demoted_disabled_or_deleted(admin):
    make_user(active=False)
    for response in (
        edit(admin, admin.user, role="support"),
        edit(admin, admin.user, active=""),
        admin.submit(f"/users/{admin.user.id}/delete", confirmed="yes"),
        admin.submit(f"/users/roles/{admin.user.role_id}", name="admin", permissions=["log"]),
    ):
        assert "Nobody would be left to manage users" in response.words
    assert admin.get("/users").status_code == 200


def test_an_admin_can_step_down_or_leave_once_there_is_another(admin, sign_in):
    leaving, _staying = sign_in(), make_user()
    assert "The user is saved." in edit(admin, admin.user, role="support").words
    assert admin.get("/users").status_code == 403
    assert leaving.submit(f"/users/{leaving.user.id}/delete", confirmed="yes").request.path == "/login"


def test_a_change_to_a_role_applies_at_once(admin, sign_in):
    agent = sign_in("support")
    admin.submit(f"/users/roles/{agent.user.role_id}", name="helpdesk", permissions=["log", "config"])
    assert agent.get("/settings").status_code == 200
    assert role_named("helpdesk").permissions == ["log", "config"]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("field", "value"), [("name", "Admin"), ("name", ""), ("permissions", "manage_delete"), ("permissions", "all")]
)
def test_a_role_with_a_mistake_is_refused_beside_its_field(admin, field, value):
    assert list(errors_of(admin.submit("/users/roles/new", **{"name": "clerk", field: value}))) == [field]


def test_only_a_role_without_users_can_be_deleted(admin):
    make_user("support")
    for name in ("support", "ops"):
        admin.submit(f"/users/roles/{role_named(name).id}/delete", confirmed="yes")
    assert [row[0] for row in rows_of(admin.get("/users/roles"))] == ["admin", "editor", "support"]


@pytest.mark.one_database
@pytest.mark.parametrize("path", ["/users", "/users/roles", "/audit", "/stores"])
def test_the_number_of_queries_does_not_grow_with_the_rows(admin, path):
    def queries_with(*codes):
        for code in codes:
            make_user(permissions=["log"])
            make_store(code)
        return queries_for(admin, path)

    assert queries_with("de") == queries_with("fr", "it", "nl", "pl")
