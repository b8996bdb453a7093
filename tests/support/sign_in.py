"""Second factors, and an OpenID Connect provider on loopback."""

import threading
from contextlib import contextmanager
from datetime import timedelta
from operator import attrgetter

import oidc_provider_mock
import pyotp
import pytest
from authlib.oauth2 import OAuth2Request
from jinja2 import ChoiceLoader, DictLoader
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server

from pm import clock
from pm.accounts import two_factor
from pm.accounts.sessions import find_session, open_session
from tests.support.admin import PASSWORD

SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"


def code_at(seconds=0, secret=SECRET):
    return pyotp.TOTP(secret).at(clock.now() + timedelta(seconds=seconds))


def give_two_factor(user):
    """Returns the recovery codes. The app's present code is used up, and `code_at(30)` is the next."""
    return two_factor.switch_on(find_session(open_session(user)), SECRET, code_at())


def give_password(client, user, password=PASSWORD, path="/login"):
    return client.post(path, data={"email": user.email, "password": password})


def is_signed_in(client):
    return client.get("/profile").status_code == 200


@contextmanager
def running_provider():
    """Gives the provider's Flask application, with its address as `.issuer`."""
    provider = oidc_provider_mock.app(require_nonce=True)
    # Its own frame would load a style sheet from the internet.
    frame = DictLoader({"_base.html": "<!doctype html><main>{% block content %}{% endblock %}</main>"})
    provider.jinja_env.loader = ChoiceLoader([frame, provider.jinja_env.loader])
    server = make_server("127.0.0.1", 0, provider, threaded=True)
    provider.issuer = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # for the provider, which has no certificate
        _fit_to_authlib(patch, provider.issuer)
        try:
            yield provider
        finally:
            server.shutdown()


def _fit_to_authlib(patch, issuer):
    """The provider was written for names that Authlib has since replaced on its server side."""
    for name in ("data", "redirect_uri"):
        patch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)
    patch.setattr(OpenIDCode, "get_client_claims", lambda _self, client: {"iss": issuer, "aud": [client.id]})
    patch.setattr(OpenIDCode, "resolve_client_private_key", lambda self, _client: self.get_jwt_config(None)["key"])
