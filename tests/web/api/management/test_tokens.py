import pytest
from sqlalchemy import select

from pm.accounts.actions import delete_role, role_named, save_role
from pm.accounts.models import AuditEntry
from pm.accounts.tokens import find_token
from pm.errors import UserError
from pm.extensions.database import db
from tests.support.api import Program
from tests.support.commands import pm


def status_with(client, token):
    return client.get("/api/v1/emails", headers={"Authorization": f"Bearer {token}"}).status_code


def test_a_token_from_the_command_works_until_it_is_revoked_and_is_stored_nowhere(client):
    (token,) = pm("token", "add", "Helpdesk", "--role", "support").stdout.splitlines()
    assert pm("token", "list").stdout == "Helpdesk\tsupport\tnever used\n"
    assert status_with(client, token) == 200
    assert "never" not in pm("token", "list").stdout
    assert token not in str([*vars(find_token("helpdesk")).values(), *db.session.scalars(select(AuditEntry.details))])
    assert "Another token" in pm("token", "add", "helpdesk ", "--role", "admin", status=1).output
    pm("token", "revoke", "Helpdesk")
    assert status_with(client, token) == 401
    assert db.session.scalars(select(AuditEntry.action).filter_by(kind="tokens")).all() == ["created", "deleted"]


@pytest.mark.one_database
def test_the_admin_shows_a_new_token_once_and_revokes_it(admin, client):
    page = admin.post("/users/tokens/new", data={"name": "<b>ERP</b>", "role": "support"})
    token = page.html.css_first("#token").attrs["value"]
    listed = admin.get("/users/tokens")
    assert (status_with(client, token), token in listed.text, "&lt;b&gt;ERP" in listed.text) == (200, False, True)
    admin.post(listed.html.css_first("a[href$=revoke]").attrs["href"], data={"confirmed": "yes"})
    assert status_with(client, token) == 401


def test_a_token_follows_its_role_which_cannot_be_deleted_under_it(app, admin):
    api = Program(app, permissions=["log"], name="desk")
    save_role(role_named("desk"), "desk", ["manage"])
    api("GET", "emails", status=403)
    with pytest.raises(UserError, match="Revoke this role's API tokens first: desk"):
        delete_role(role_named("desk"))
