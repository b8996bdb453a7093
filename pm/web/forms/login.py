"""The fields for signing in to a mail server or a mailbox: with a password, or with OAuth 2."""

import re

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import PasswordField, SelectField, StringField

from pm.errors import UserError
from pm.stores.oauth.apps import NEEDS, OAuthApp, Provider
from pm.web.forms import Form, at_most

WAYS = {
    "": _l("A password"),
    Provider.MICROSOFT.value: _l("OAuth 2: Microsoft 365"),
    Provider.GOOGLE_SERVICE_ACCOUNT.value: _l("OAuth 2: Google Workspace, with a service account"),
    Provider.GOOGLE.value: _l("OAuth 2: Google, with a refresh token"),
}


class LoginForm(Form):
    """Draw it with `templates/settings/login.html`. Give it the stored app's `without_secrets()` as data."""

    provider = SelectField(_l("Sign in with"), choices=WAYS, default="")
    username = StringField(_l("User name"), [at_most(255)])
    password = PasswordField(_l("Password"), [at_most(1024)])
    tenant = StringField(_l("Directory (tenant) ID"), [at_most(255)])
    client_id = StringField(_l("Client ID"), [at_most(255)])
    client_secret = PasswordField(_l("Client secret"), [at_most(1024)])
    refresh_token = PasswordField(_l("Refresh token"), [at_most(4096)])
    service_account_key = PasswordField(_l("Service account's key, as JSON"), [at_most(10_000)])

    def oauth_app(self, stored: OAuthApp | None) -> OAuthApp | None:
        """None for a password. Secrets that are left empty are those of `stored`, if it is the same app."""
        if not (provider := self.provider.data):
            return None
        typed = OAuthApp.parse({name: self[name].data for name in ("provider", *NEEDS[provider])})
        (app := typed.with_secrets_of(stored)).check()
        return app


def check_port(text: str) -> str:
    if not re.fullmatch("[0-9]{1,5}", text) or not 0 < int(text) < 2**16:
        raise UserError(_("Enter a whole number from %(least)s to %(most)s.", least=1, most=2**16 - 1))
    return text
