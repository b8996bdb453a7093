"""A signed-in user for the admin's tests, whose every page is checked."""

from collections import Counter
from itertools import count

import pytest
from argon2 import PasswordHasher, profiles
from itsdangerous import URLSafeTimedSerializer
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

from pm.accounts import passwords
from pm.accounts.models import Role, User
from pm.accounts.sessions import open_session
from pm.extensions.database import db
from pm.web.http.headers import CONTENT_SECURITY_POLICY
from tests.support.application import Client
from tests.support.plans import noted_queries

PASSWORD = "correct horse battery"
_numbers = count(1)


@pytest.fixture(scope="session", autouse=True)
def cheap_password_hashing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passwords, "hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
        yield


def make_user(role="admin", permissions=None, **columns):
    """With the named role, or with a new role of exactly these permissions."""
    number = next(_numbers)
    if permissions is None:
        role = db.session.scalars(select(Role).filter_by(name=role)).one()
    else:
        role = Role(name=f"role {number}", permissions=list(map(str, permissions)))
    columns = {"email": f"user{number}@example.com", "password_hash": passwords.hash_password(PASSWORD)} | columns
    db.session.add(user := User(role=role, **columns))
    db.session.commit()
    return user


def signed_session(app, **contents):
    return app.session_interface.get_signing_serializer(app).dumps(contents)


class AdminClient(Client):
    """Sends the CSRF token by itself, unless `csrf=False`. A page has `.html`, and `.words` for its main text."""

    user = None

    def sign_in(self, user):
        self.user = user
        self.set_cookie("pm_session", signed_session(self.application, _user_id=open_session(user)))
        return self

    def post(self, *args, csrf=True, headers=(), **kwargs):
        token = {"X-CSRFToken": self._csrf_token()} if csrf else {}
        return super().post(*args, headers=token | dict(headers), **kwargs)

    def submit(self, path, **fields):
        """Posts the fields and follows the redirect."""
        return self.post(path, data=fields, follow_redirects=True)

    def open(self, *args, **kwargs):
        response = super().open(*args, **kwargs)
        if response.mimetype == "text/html" and "· Product Messaging</title>" in response.text:
            response.html = LexborHTMLParser(response.text)
            response.words = words_of(response.html.css_first("main"))
            check_page(response.html, response.headers["Content-Security-Policy"] != CONTENT_SECURITY_POLICY)
        return response

    def _csrf_token(self):
        secret = self.application.secret_key
        with self.session_transaction() as session:
            return URLSafeTimedSerializer(secret, salt="wtf-csrf-token").dumps(session.setdefault("csrf_token", "t"))


def words_of(node):
    return " ".join(node.text(separator=" ").split())


def rows_of(response):
    """The text of each cell of the page's grids."""
    return [[words_of(cell) for cell in row.css("td:not(.tick)")] for row in response.html.css(".grid tbody tr")]


def errors_of(response):
    """The error summary, by field. What belongs to no field is under ''."""
    items = ((item.css_first("a"), words_of(item)) for item in response.html.css(".error-summary li"))
    return {link.attrs["href"][1:] if link else "": text.partition(": ")[2] if link else text for link, text in items}


def check_page(html, has_own_policy):
    headings = [words_of(heading) for heading in html.css("h1")]
    assert len(headings) == 1, f"A page has one h1, not {headings}"
    assert words_of(html.css_first("title")) == f"{headings[0]} · Product Messaging"
    ids = Counter(node.attrs["id"] for node in html.css("[id]"))
    assert not [name for name, uses in ids.items() if uses > 1], f"Ids are not unique: {ids.most_common(3)}"
    inline = html.css("style, [style], [onclick], [onchange], [onsubmit], script:not([src]):not([type$=json])")
    assert has_own_policy or not inline, f"The content security policy blocks {inline[0].html}"


@pytest.fixture
def visitor(app):
    """Not signed in."""
    return AdminClient(app, app.response_class)


@pytest.fixture
def sign_in(app):
    """`sign_in("support")` or `sign_in(permissions=["manage"])` gives a client for a new user."""
    return lambda *args, **kwargs: AdminClient(app, app.response_class).sign_in(make_user(*args, **kwargs))


@pytest.fixture
def admin(sign_in):
    return sign_in("admin")


def counting_queries():
    """Gives the list of statements that run in the block."""
    return noted_queries(lambda statement, _parameters: statement)


def queries_for(client, path):
    """How many queries the page takes once the caches are warm."""
    assert client.get(path).status_code == 200
    with counting_queries() as statements:
        client.get(path)
    return len(statements)
