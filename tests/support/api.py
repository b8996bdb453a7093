"""A program that calls the management API."""

from itertools import count

from pm.accounts.actions import role_named
from pm.accounts.models import Role
from pm.accounts.tokens import add_token
from pm.extensions.database import db

_numbers = count(1)


def make_token(role="admin", permissions=None, name=None):
    """With the named role, or with a new role of exactly these permissions."""
    name = name or f"program {next(_numbers)}"
    return add_token(name, role_named(role) if permissions is None else Role(name=name, permissions=[*permissions]))


class Program:
    def __init__(self, app, **token):
        self.client, self.token = app.test_client(), make_token(**token)

    def __call__(self, method, path, body=None, status=200, key=None, headers=None, **options):
        db.session.commit()
        headers = (
            {"Authorization": f"Bearer {self.token}"} | ({"Idempotency-Key": key} if key else {}) | (headers or {})
        )
        options |= {} if body is None else {"json": body}
        response = self.client.open(f"/api/v1/{path}", method=method, headers=headers, **options)
        assert response.status_code == status, response.text
        db.session.expire_all()
        return response

    def items(self, path, **query):
        """Follows the cursor to the end."""
        page = self("GET", path, query_string=query).json
        return page["items"] + (self.items(path, **query | {"cursor": page["next"]}) if page["next"] else [])

    def refused_field(self, *request, **options):
        return self(*request, status=422, **options).json["errors"][0]["field"]
