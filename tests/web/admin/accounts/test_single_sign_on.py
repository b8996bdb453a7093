import json
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from flask import redirect, request
from joserfc import jwt
from joserfc.jwk import ECKey

from pm import clock
from pm.accounts.single_sign_on import save_provider, sign_in_provider
from pm.extensions.database import db
from tests.support.admin import PASSWORD, errors_of, make_user
from tests.support.sign_in import code_at, give_two_factor, is_signed_in, running_provider

one_database = pytest.mark.one_database
SETTINGS = "/users/single-sign-on"


@pytest.fixture(scope="module")
def running():
    with running_provider() as provider:
        provider.after_request(lambda reply: provider.replies.get(request.path, lambda same: same)(reply))
        yield provider


@pytest.fixture
def provider(app, running):
    """`replies` changes what it answers, by path."""
    running.replies = {}
    save_provider("Acme ID", running.issuer, "pm", "the client's secret")
    return running


@pytest.fixture
def ann(provider):
    return make_user("support", sso_issuer=provider.issuer, sso_subject="ann")


def answer_to(sent, **form):
    """The address to which the provider sends the browser back."""
    return httpx.post(sent.location, data=form, trust_env=False).headers["Location"]


def through_provider(client, subject):
    return client.get(answer_to(client.get("/login/sso"), sub=subject), follow_redirects=True)


def begin_link(client):
    return client.post("/profile/single-sign-on", data={"current": PASSWORD})


def test_a_user_links_their_account_with_their_password_and_then_signs_in_without_it(provider, admin, visitor):
    assert "current" in errors_of(admin.submit("/profile/single-sign-on", current="wrong"))
    admin.get(answer_to(begin_link(admin), sub="u-17"))
    sent = visitor.get("/login/sso?next=/users")
    assert "code_challenge_method=S256" in sent.location
    assert visitor.get(answer_to(sent, sub="u-17")).location == "/users"
    assert admin.user.email in visitor.get("/profile").words


def test_an_address_alone_gives_no_account(provider, visitor):
    email = make_user().email
    httpx.put(f"{provider.issuer}/users/{email}", json={"email": email, "email_verified": True}, trust_env=False)
    assert "No active user is linked" in through_provider(visitor, email).words


@one_database
@pytest.mark.parametrize("change", [{"active": False}, {"sso_issuer": "https://old.example"}, {"sso_subject": "Ann"}])
def test_a_disabled_user_another_issuer_or_another_subject_does_not_get_in(ann, visitor, change):
    for name, value in change.items():
        setattr(ann, name, value)
    db.session.commit()
    assert "No active user is linked" in through_provider(visitor, "ann").words


@one_database
def test_the_second_factor_is_asked_for_after_the_provider_too(ann, visitor):
    give_two_factor(ann)
    through_provider(visitor, "ann")
    assert not is_signed_in(visitor)
    visitor.submit("/login/code", code=code_at(30))
    assert is_signed_in(visitor)


def test_an_account_links_to_one_user_until_it_is_unlinked(ann, admin, visitor):
    assert "another user" in admin.get(answer_to(begin_link(admin), sub="ann"), follow_redirects=True).words
    admin.submit(f"/users/{ann.id}/unlink")
    admin.get(answer_to(begin_link(admin), sub="ann"))
    assert (ann.sso_subject, admin.user.sso_subject) == (None, "ann")
    admin.submit("/profile/single-sign-on", current=PASSWORD, unlink="yes")
    assert "No active user is linked" in through_provider(visitor, "ann").words


@one_database
def test_a_link_is_not_made_once_its_session_has_ended(provider, admin, sign_in):
    answer = answer_to(begin_link(admin), sub="late")
    sign_in().post(f"/users/{admin.user.id}/sessions/end")
    assert ("has expired" in admin.get(answer, follow_redirects=True).words, admin.user.sso_subject) == (True, None)


@one_database
def test_an_answer_is_of_no_use_in_another_browser(ann, admin, visitor):
    answer = answer_to(admin.get("/login/sso"), sub="ann")
    assert "another browser" in visitor.get(answer, follow_redirects=True).words
    visitor.get("/login/sso")
    assert "another browser" in visitor.get(answer, follow_redirects=True).words


@one_database
def test_of_two_tabs_the_older_signs_in_too_and_each_answer_works_once(ann, visitor):
    answers = [answer_to(visitor.get(f"/login/sso?next={path}"), sub="ann") for path in ("/log", "/orders")]
    assert [visitor.get(each).location for each in answers] == ["/log", "/orders"]
    assert "has expired" in visitor.get(answers[0], follow_redirects=True).words


@one_database
def test_a_refusal_at_the_provider_is_told(ann, visitor):
    sent = visitor.get("/login/sso")
    state = parse_qs(urlsplit(sent.location).query)["state"][0]
    page = visitor.get(f"/login/sso/callback?error=access_denied&state={state}", follow_redirects=True)
    assert "did not sign you in" in page.words


@one_database
@pytest.mark.parametrize(
    "fault",
    [None, "key", {"iss": "https://b.example"}, {"aud": "other"}, {"nonce": "other"}, {"exp": 1}, {"sub": None}],
    ids=str,
)
def test_only_a_valid_id_token_signs_in(provider, ann, visitor, fault):
    sent, now = visitor.get("/login/sso"), int(clock.now().timestamp())
    nonce = parse_qs(urlsplit(sent.location).query)["nonce"][0]
    claims = {"iss": provider.issuer, "aud": ["pm"], "sub": "ann", "nonce": nonce, "iat": now, "exp": now + 60}
    key, other = (ECKey.generate_key("P-256", {"kid": "1"}) for _ in range(2))
    claims |= fault if isinstance(fault, dict) else {}
    token = jwt.encode({"alg": "ES256", "kid": "1"}, claims, other if fault == "key" else key)
    provider.replies = {
        "/oauth2/token": lambda _: provider.response_class(json.dumps({"id_token": token})),
        "/jwks": lambda _: provider.response_class(json.dumps({"keys": [key.as_dict(private=False)]})),
    }
    page = visitor.get(answer_to(sent, sub="ann"), follow_redirects=True)
    assert (is_signed_in(visitor), "ID token is not valid" in page.words) == (not fault, bool(fault))


@one_database
@pytest.mark.parametrize(
    ("reply", "words"), [(None, "HTTP 302"), ("<html>", "does not answer as"), (2**21, "too large")]
)
def test_a_provider_that_redirects_or_answers_oddly_gives_a_clear_error(provider, admin, visitor, reply, words):
    odd = provider.response_class(" " * reply if isinstance(reply, int) else reply) if reply else redirect("/")
    provider.replies = {"/.well-known/openid-configuration": lambda _: odd}
    assert words in visitor.get("/login/sso", follow_redirects=True).words
    assert words in errors_of(admin.submit(SETTINGS, name="A", issuer=provider.issuer, client_id="pm"))["issuer"]


def test_the_secret_is_kept_only_for_the_same_client_and_is_never_shown(provider, admin):
    typed = {"name": "Acme", "issuer": f" {provider.issuer}/ ", "client_id": "pm"}
    assert "https://" in errors_of(admin.submit(SETTINGS, **typed | {"issuer": "ftp://127.0.0.1"}))["issuer"]
    assert "secret" in errors_of(admin.submit(SETTINGS, **typed | {"client_id": "other"}))
    page = admin.submit(SETTINGS, **typed)
    assert (sign_in_provider().name, sign_in_provider().issuer) == ("Acme", provider.issuer)
    assert "s secret" not in page.text + admin.get("/audit").text
    admin.submit(f"{SETTINGS}/delete", confirmed="yes")
    assert admin.get("/login/sso").status_code == 404
