"""The shared mail server and the stores' own: presets, a connection test, and saving."""

from typing import Any, NamedTuple

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import LazyString
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import SelectField, StringField

from pm.accounts.models import Permission
from pm.environment import environment
from pm.errors import UserError
from pm.sending.actions import change_mail_server, try_mail_server, use_shared_server
from pm.stores.lookup import find_store, stores_by_id
from pm.stores.mail_server import (
    SHARED,
    MailServer,
    Security,
    mail_server,
    saved_server,
    secrets_of,
    server_id,
    stored_secrets,
)
from pm.stores.mail_server_definition import MailServerDefinition, check_host
from pm.stores.models import Store
from pm.web.access import requires
from pm.web.forms import checked, required
from pm.web.forms.login import LoginForm, check_port
from pm.web.forms.questions import confirm
from pm.web.navigation import done

blueprint = Blueprint("mail_server", __name__, url_prefix="/settings/mail-server")


class Preset(NamedTuple):
    host: str
    advice: LazyString
    username: str = ""
    port: int = 587
    security: Security = Security.STARTTLS
    provider: str = ""


PRESETS = {
    "Amazon SES": Preset(
        "email-smtp.us-east-1.amazonaws.com",
        _l("Put your region into the host. Use SMTP credentials, not an access key."),
    ),
    "Brevo": Preset("smtp-relay.brevo.com", _l("Use your SMTP login and an SMTP key, not an API key.")),
    "Gmail": Preset("smtp.gmail.com", _l("Use your full address, and an app password or OAuth 2.")),
    "Mailgun": Preset(
        "smtp.mailgun.org", _l("Use your domain's SMTP login. In the EU, the host is smtp.eu.mailgun.org.")
    ),
    "Microsoft 365": Preset(
        "smtp.office365.com",
        _l("SMTP must be switched on for the mailbox. It takes 30 emails a minute, on 3 connections."),
        provider="microsoft",
    ),
    "Postmark": Preset("smtp.postmarkapp.com", _l("Use the server's API token as both user name and password.")),
    "SendGrid": Preset("smtp.sendgrid.net", _l("Keep this user name, and use an API key as the password."), "apikey"),
}
SECURITY = {
    "starttls": _l("STARTTLS, usually on port 587"),
    "tls": _l("TLS, usually on port 465"),
    "plain": _l("None required"),
}


class MailServerForm(LoginForm):
    host = StringField(_l("Host"), [required(_l("Enter the mail server's host.")), checked(check_host)])
    port = StringField(_l("Port"), [required(_l("Enter a port, such as 587.")), checked(check_port)], default="587")
    security = SelectField(_l("Encryption"), choices=SECURITY, default="starttls")

    def fill_in(self, preset: Preset) -> None:
        for field in (self.host, self.port, self.security, self.username, self.provider):
            field.data = str(getattr(preset, field.name))

    def server(self, store_id: int | None) -> MailServer:
        """The server as typed, with the stored secrets that it may use."""
        typed = {name: self[name].data for name in ("host", "port", "security", "username")}
        stored = stored_secrets(saved_server(store_id), MailServerDefinition.parse(typed).server(store_id))
        if oauth := self.oauth_app(stored.oauth):
            return MailServerDefinition.parse(typed | {"oauth": oauth}).server(store_id)
        password = self.password.data or stored.password or ""
        if self.username.data and not password:
            raise UserError(_("Enter the password for this server."), "password")
        return MailServerDefinition.parse(typed | {"password": password}).server(store_id)


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def index() -> ResponseReturnValue:
    store = (find_store(code) or abort(404)) if (code := request.args.get("store")) else None
    if environment().demo_token or (environment().smtp_url and not store):
        return _fixed_server()
    store_id, preset = store.id if store else None, PRESETS.get(request.args.get("preset", ""))
    secrets = secrets_of(saved := saved_server(store_id))
    form, tested = MailServerForm(obj=saved, data=secrets.oauth.without_secrets() if secrets.oauth else {}), False
    if preset and request.method == "GET" and not form.restored:
        form.fill_in(preset)
    if form.validate_on_submit():
        with form.catching_errors():
            if tested := "test" in request.form:
                try_mail_server(form.server(store_id))
            else:
                change_mail_server(form.server(store_id))
                return done(_("The mail server is saved."), url_for(".index", store=code))
    page = {"form": form, "saved": saved, "preset": preset, "presets": PRESETS, "works": tested and not form.errors}
    return render_template("settings/mail_server.html", **page, **_scope(store), stored=secrets)


@blueprint.route("/stores/<int:store_id>/remove", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def remove(store_id: int) -> ResponseReturnValue:
    store = stores_by_id().get(store_id) or abort(404)
    back = url_for(".index", store=store.code)
    question = _("Send the mail of %(store)s through the shared server?", store=store.name)
    consequence = _("Its own server is deleted, with its secrets. Waiting emails go through the shared one too.")
    confirm(question, consequence, _("Use the shared server"), back)
    use_shared_server(store.id)
    return done(_("This store uses the shared mail server."), back)


def _scope(store: Store | None) -> dict[str, Any]:
    """For the choice of a store."""
    stores = list(stores_by_id().values())
    return {"store": store, "stores": stores, "with_own": [each for each in stores if server_id(each.id) != SHARED]}


def _fixed_server() -> ResponseReturnValue:
    """Ignores the form's fields, so a demo's visitor cannot make it contact a host of their choice."""
    server = mail_server()
    if request.method != "POST":
        page = {"server": server, "security": SECURITY, "is_demo": bool(environment().demo_token)}
        return render_template("settings/fixed_mail_server.html", **page, **_scope(None))
    if "test" not in request.form or not server:
        raise UserError(_("The mail server cannot be changed here."))
    try_mail_server(server)
    return done(_("The connection works."), url_for(".index"))
