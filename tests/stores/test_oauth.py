import json
from datetime import timedelta

import jwt
import pytest
import time_machine
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from sqlalchemy import select

from pm import clock
from pm.errors import UserError
from pm.extensions.database import db
from pm.stores.models import OAuthToken
from pm.stores.oauth.apps import OAuthApp
from pm.stores.oauth.tokens import APP_REFUSED, PROVIDER_UNREACHABLE, NoToken, access_token
from tests.support.oauth import MICROSOFT, token_endpoint

APP, MAILBOX = OAuthApp.parse(MICROSOFT), "shop@shop.example"


@pytest.fixture
def endpoint(app, monkeypatch):
    with token_endpoint(monkeypatch) as endpoint:
        yield endpoint


def test_a_token_is_stored_encrypted_used_again_and_renewed_before_it_runs_out(endpoint):
    assert [access_token(APP, MAILBOX), access_token(APP, MAILBOX)] == ["token-1", "token-1"]
    assert "token-1" not in db.session.scalars(select(OAuthToken.encrypted_token)).one()
    with time_machine.travel(clock.now() + timedelta(minutes=56)):
        assert access_token(APP, MAILBOX) == "token-2"
    assert endpoint.requests[0] == {
        "path": "/shop.example",
        "grant_type": "client_credentials",
        "scope": "https://outlook.office365.com/.default",
        "client_id": "app",
        "client_secret": "the-app-secret",
    }


@pytest.mark.one_database
def test_workers_whose_token_was_refused_share_the_next_one(endpoint):
    refused = access_token(APP, MAILBOX)
    assert [access_token(APP, MAILBOX, refused) for _worker in range(2)] == ["token-2", "token-2"]


@pytest.mark.one_database
def test_google_is_asked_with_a_refresh_token_or_a_signed_claim_for_the_mailbox(endpoint):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file = json.dumps({"client_email": "robot@project.example", "private_key": pem.decode()})
    access_token(OAuthApp(provider="google_service_account", service_account_key=file), MAILBOX)
    access_token(OAuthApp(provider="google", client_id="app", client_secret="s", refresh_token=" r\n"), MAILBOX)
    claims = jwt.decode(endpoint.requests[0]["assertion"], key.public_key(), ["RS256"], {"verify_aud": False})
    assert [claims[name] for name in ("iss", "sub")] == ["robot@project.example", MAILBOX]
    assert [endpoint.requests[1][name] for name in ("grant_type", "refresh_token")] == ["refresh_token", "r"]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (
            (401, {"error": "invalid_client", "error_description": "the-app-secret has expired"}),
            APP_REFUSED.with_detail("invalid_client … has expired"),
        ),
        ((200, {"access_token": "a", "x": " " * 200_000}), PROVIDER_UNREACHABLE.with_detail("The reply is too large")),
        ((503, "busy"), PROVIDER_UNREACHABLE.with_detail("HTTP 503")),
        ((200, {"access_token": "two\r\nlines"}), PROVIDER_UNREACHABLE.with_detail("HTTP 200")),
    ],
)
def test_a_reply_without_a_token_gives_a_reason_that_quotes_no_secret(endpoint, reply, reason):
    endpoint.reply = reply
    with pytest.raises(NoToken) as raised:
        access_token(APP, MAILBOX)
    assert raised.value.reason == reason


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("values", "field"),
    [
        (MICROSOFT | {"tenant": "../other"}, "tenant"),
        (MICROSOFT | {"client_secret": " "}, "client_secret"),
        *(
            ({"provider": "google_service_account", "service_account_key": key}, "service_account_key")
            for key in ("key", "[]", "{}", '{"client_email": "a", "private_key": "b"}')
        ),
    ],
)
def test_an_app_that_cannot_work_is_refused_at_its_field(app, values, field):
    with pytest.raises(UserError) as raised:
        OAuthApp.parse(values).check()
    assert raised.value.field == field
