import re

import pytest

from tests.support.admin import PASSWORD, make_user

SITE = "https://shop.example"


def sign_in(client, path, headers=(), base_url=SITE):
    """As a browser does, which names the page that it comes from."""
    user, options = make_user(), {"base_url": base_url, "headers": dict(headers) | {"Referer": f"{SITE}/pm/login"}}
    page = client.get(path, **options)
    token = re.search(r'name="csrf_token"[^>]* value="([^"]+)"', page.text)[1]
    options["headers"]["Cookie"] = page.headers["Set-Cookie"].partition(";")[0]
    return client.post(path, data={"email": user.email, "password": PASSWORD, "csrf_token": token}, **options)


@pytest.mark.one_database
@pytest.mark.parametrize("kept", ["/pm", ""], ids=["the proxy keeps the prefix", "the proxy strips it"])
def test_under_a_prefix_every_link_redirect_and_cookie_has_it(app, configure, redis_server, kept):
    configure(base_url=f"{SITE}/pm", redis_url=redis_server.url)
    client = app.test_client(use_cookies=False)
    assert client.get(f"{kept}/rules", base_url=SITE).location == "/pm/login?next=/pm/rules"
    entered = sign_in(client, f"{kept}/login?next=/pm/rules")
    assert entered.location == "/pm/rules"
    assert "; Path=/pm;" in entered.headers["Set-Cookie"]

    options = {"base_url": SITE, "headers": {"Cookie": entered.headers["Set-Cookie"].partition(";")[0]}}
    assert client.get(f"{kept}/rq", **options).location.startswith("/pm/rq/")
    links = set()
    for path in ("/", "/rules", "/settings", "/log", "/rq/", "/rq/0/view/workers"):
        page = client.get(kept + path, **options)
        assert page.status_code == 200
        links |= set(re.findall(r"""(?:href|src|action|url)\s*=\s*["'](/[^"']*)""", page.text))
    assert not [link for link in links if not link.startswith("/pm/")]
    files = [link.removeprefix("/pm") for link in links if link.endswith((".css", ".js"))]
    assert {client.get(kept + link, **options).status_code for link in files} == {200}
    assert client.post(f"{kept}/api/v1/events", base_url=SITE).json["status"] == 401


@pytest.mark.one_database
def test_a_path_that_only_begins_like_the_prefix_keeps_its_letters(client, configure):
    configure(base_url=f"{SITE}/health")
    assert client.get("/healthz").status_code == 200


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("host", "proto"),
    [
        ("shop.example", "https"),
        ("shop.example", "https, http"),
        ("forged.example, shop.example, inner.example", "http, https, http"),
    ],
)
def test_behind_two_proxies_one_can_sign_in_whether_they_add_to_the_headers_or_not(app, configure, host, proto):
    configure(proxy_hops=2)
    headers = {"X-Forwarded-Host": host, "X-Forwarded-Proto": proto, "X-Forwarded-For": "192.0.2.7, 10.0.0.1"}
    entered = sign_in(app.test_client(use_cookies=False), "/login", headers, base_url="https://127.0.0.1:8000")
    assert entered.status_code == 302
