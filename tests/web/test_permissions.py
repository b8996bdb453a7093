"""Walks the URL map, the demo's routes included, so that a new route is covered without a new test."""

from functools import wraps

import pytest
from werkzeug.routing import IntegerConverter

from pm.accounts.models import Permission
from pm.stores.models import SourceKind
from pm.web.access import access_to, anyone
from tests.support.api import make_token
from tests.support.application import ReusableApplication
from tests.support.builders import make_source, secret_of

# Each has a secret or a password of its own.
OPEN_TO_ALL = {
    "forgotten_password.ask",
    "forgotten_password.choose",
    "sign_in.code",
    "single_sign_on.start",
    "single_sign_on.callback",
    "sign_in.login",
    "sign_in.first_admin",
    "demo.sign_in",
}
FOR_ANYONE = {
    "static",
    "bootstrap.static",
    "health.healthz",
    "health.readyz",
    "notice.show",
    "openapi.get_description",
    "openapi.get_page",
    "picture.show",
    "success_blocks.get_embed_script",
}
FOR_ANY_USER = {
    "forgotten_password",
    "sessions",
    "single_sign_on",
    "two_factor",
    "kept_form",
    "sign_in",
    "profile",
    "overview",
    "demo",
    "mail_frame",
    "search",
}
PERMISSION_OF = {
    "/rules": Permission.MANAGE,
    "/log": Permission.LOG,
    "/orders": Permission.LOG,
    "/templates": Permission.TEMPLATES,
    "/settings": Permission.CONFIG,
    "/stores": Permission.CONFIG,
    "/sources": Permission.CONFIG,
    "/users": Permission.USERS,
    "/audit": Permission.USERS,
    "/rq": Permission.OPS,
}


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    tokens = {"PM_DEMO_TOKEN": "for the tests", "PM_METRICS_TOKEN": "a token for the tests' metrics"}
    return ReusableApplication({"PM_DATA_DIR": str(tmp_path_factory.mktemp("data")), **tokens})


@pytest.fixture
def app(application):
    with application.app.app_context():
        application.reset()
        yield application.app


def routes(app, uses_session=True):
    """Each method of each route, with an address that leads to it."""
    for rule in app.url_map.iter_rules():
        if (access := access_to(rule.endpoint)) and access.uses_session == uses_session:
            values = {name: example_for(converter) for name, converter in rule._converters.items()}
            for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                yield rule, access, method, rule.build(values)[1]


def example_for(converter):
    return 1 if isinstance(converter, IntegerConverter) else min(getattr(converter, "items", ["x"]))


def call(client, method, path):
    return client.post(path) if method == "POST" else client.open(path, method=method)


def test_every_route_declares_its_access(app):
    assert [endpoint for endpoint in app.view_functions if access_to(endpoint) is None] == []


def test_a_route_that_declares_nothing_is_refused_even_in_the_api(app, visitor, monkeypatch):
    monkeypatch.delattr(app.view_functions["openapi.get_description"], "access")
    assert visitor.get("/api/v1/openapi.json").status_code == 403


def test_only_assets_and_health_checks_are_for_anyone(app):
    assert {endpoint for endpoint in app.view_functions if access_to(endpoint) == anyone} == FOR_ANYONE


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
@pytest.mark.parametrize("kind", list(SourceKind))
def test_every_other_route_refuses_a_caller_without_its_secret_even_an_admin(app, admin, monkeypatch, kind, headers):
    make_source("x", kind=kind)
    for rule, _access, method, path in routes(app, uses_session=False):
        if rule.endpoint not in FOR_ANYONE:
            view = app.view_functions[rule.endpoint]
            monkeypatch.setitem(app.view_functions, rule.endpoint, wraps(view)(lambda **_: "The view was reached."))
            refusal = 404 if rule.rule.startswith(("/unsubscribe/", "/my/")) else 401
            assert admin.open(path, method=method, headers=headers).status_code == refusal, f"{method} {rule}"


def test_a_token_opens_exactly_the_routes_whose_permissions_its_role_has(app, client, monkeypatch):
    make_source("x")
    lacking = {each: make_token(permissions=set(Permission) - {each}) for each in Permission}

    def status(method, path, token):
        return client.open(path, method=method, headers={"Authorization": f"Bearer {token}"}).status_code

    for rule, access, method, path in routes(app, uses_session=False):
        if access.check_secret:
            view = app.view_functions[rule.endpoint]
            monkeypatch.setitem(app.view_functions, rule.endpoint, wraps(view)(lambda **_: "The view was reached."))
            assert bool(access.permissions) == view.__module__.startswith("pm.web.api.management."), rule
            token = make_token(permissions=access.permissions or Permission)
            assert status(method, path, token) in ((200,) if access.permissions else (401, 404)), f"{method} {rule}"
        for permission in access.permissions:
            assert status(method, path, lacking[permission]) == 403, f"{method} {rule} without {permission}"
            assert status(method, path, secret_of("x")) == 401, f"{method} {rule}"


def test_a_token_needs_what_a_user_needs_for_the_same_list(app):
    pages = {"emails": "log", "responses": "recalls/buyers/1", "serials": "orders", "files": "documents"}
    urls = app.url_map.bind("")
    for rule, access, method, path in routes(app, uses_session=False):
        if access.permissions and (method, path) != ("POST", "/api/v1/serials"):
            name = path.split("/")[3]
            page, _ = urls.match(f"/{pages.get(name, name)}")
            assert set(access_to(page).permissions) <= set(access.permissions), f"{method} {rule}"


def test_a_token_opens_no_page_of_the_admin(app, client):
    assert client.get("/rules", headers={"Authorization": f"Bearer {make_token()}"}).status_code == 302


def test_every_admin_route_declares_a_permission(app):
    for rule, access, _method, _path in routes(app):
        assert access.needs_user or rule.endpoint in OPEN_TO_ALL, f"{rule} is public"
        assert access.permissions or rule.endpoint.partition(".")[0] in FOR_ANY_USER, f"{rule} is for any user"
        if permission := PERMISSION_OF.get("/" + rule.rule.split("/")[1]):
            assert permission in access.permissions, f"{rule} does not need {permission}"


def test_every_admin_route_sends_a_stranger_to_sign_in(app, visitor):
    for rule, access, method, path in routes(app):
        if access.needs_user:
            response = call(visitor, method, path)
            assert (response.status_code, response.location.partition("?")[0]) == (302, "/login"), f"{method} {rule}"


def test_every_admin_route_refuses_a_user_who_lacks_one_of_its_permissions(app, sign_in):
    lacking = {each: sign_in(permissions=set(Permission) - {each}) for each in Permission}
    for rule, access, method, path in routes(app):
        for permission in access.permissions:
            assert call(lacking[permission], method, path).status_code == 403, f"{method} {rule} without {permission}"


def test_every_admin_route_refuses_a_change_without_the_csrf_token(app, admin):
    for rule, _access, method, path in routes(app):
        if method != "GET":
            response = admin.open(path, method=method)
            assert (response.status_code, "This form has expired" in response.text) == (400, True), f"{method} {rule}"


def test_each_role_can_open_all_that_its_sidebar_offers(sign_in):
    for role in ("admin", "editor", "support", "ops"):
        client = sign_in(role)
        links = [link.attrs["href"] for link in client.get("/profile").html.css(".sidebar nav a")]
        assert ("/users" in links, "/rq" in links) == (role == "admin", role in ("admin", "ops"))
        for link in links:
            assert client.get(link, follow_redirects=True).status_code == 200, f"{link} as {role}"
