"""The mail server: presets, a connection test, and saving."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import LazyString
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import PasswordField, SelectField, StringField

from pm.accounts.models import Permission
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.database import db
from pm.sending.actions import change_mail_server, try_mail_server
from pm.stores.mail_server import MailServer, Security, mail_server
from pm.stores.models import SavedMailServer
from pm.web.access import requires
from pm.web.forms import Form, at_most, checked, required

blueprint = Blueprint("mail_server", __name__, url_prefix="/settings/mail-server")


class Preset(NamedTuple):
    host: str
    advice: LazyString
    username: str = ""
    port: int = 587
    security: Security = Security.STARTTLS


PRESETS = {
    "Amazon SES": Preset(
        "email-smtp.us-east-1.amazonaws.com",
        _l("Put your region into the host. Use SMTP credentials, not an access key."),
    ),
    "Brevo": Preset("smtp-relay.brevo.com", _l("Use your SMTP login and an SMTP key, not an API key.")),
    "Gmail": Preset("smtp.gmail.com", _l("Use your full address and an app password.")),
    "Mailgun": Preset(
        "smtp.mailgun.org", _l("Use your domain's SMTP login. In the EU, the host is smtp.eu.mailgun.org.")
    ),
    "Microsoft 365": Preset(
        "smtp.office365.com",
        _l("Signing in by password must be allowed for the mailbox. It takes 30 emails a minute, on 3 connections."),
    ),
    "Postmark": Preset("smtp.postmarkapp.com", _l("Use the server's API token as both user name and password.")),
    "SendGrid": Preset("smtp.sendgrid.net", _l("Keep this user name, and use an API key as the password."), "apikey"),
}
SECURITY = {
    "starttls": _l("STARTTLS, usually on port 587"),
    "tls": _l("TLS, usually on port 465"),
    "plain": _l("None required"),
}


def _check_host(text: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(text))
    if len(text) > 253 or not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", text, re.ASCII):
        raise UserError(_("Enter only the host's name, such as smtp.example.com."))
    return text.lower()


def _check_port(text: str) -> str:
    if not re.fullmatch("[0-9]{1,5}", text) or not 0 < int(text) < 2**16:
        raise UserError(_("Enter a whole number from %(least)s to %(most)s.", least=1, most=2**16 - 1))
    return text


class MailServerForm(Form):
    host = StringField(_l("Host"), [required(_l("Enter the mail server's host.")), checked(_check_host)])
    port = StringField(_l("Port"), [required(_l("Enter a port, such as 587.")), checked(_check_port)], default="587")
    security = SelectField(_l("Encryption"), choices=SECURITY, default="starttls")
    username = StringField(_l("User name"), [at_most(255)])
    password = PasswordField(_l("Password"), [at_most(1024)])

    def fill_in(self, preset: Preset) -> None:
        for field in (self.host, self.port, self.security, self.username):
            field.data = str(getattr(preset, field.name))

    def server(self, saved: SavedMailServer | None) -> MailServer:
        """The server as typed. The stored password is reused only if host, port, encryption and user are unchanged."""
        data = self.data
        server = MailServer(data["host"], int(data["port"]), Security(data["security"]), data["username"] or None)
        if not server.username and data["password"]:
            raise UserError(_("Enter the user name that goes with this password."), "username")
        if not server.username:
            return server
        if data["password"]:
            return replace(server, password=data["password"])
        if saved and (stored := mail_server()) and stored.password and replace(stored, password=None) == server:
            return stored
        raise UserError(_("Enter the password for this server."), "password")


@blueprint.route("", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def index() -> ResponseReturnValue:
    if environment().smtp_url or environment().demo_token:
        return _fixed_server()
    saved, preset = db.session.scalar(select(SavedMailServer)), PRESETS.get(request.args.get("preset", ""))
    form, tested = MailServerForm(obj=saved, data={}), False
    if preset and request.method == "GET" and not form.restored:
        form.fill_in(preset)
    if form.validate_on_submit():
        with form.catching_errors():
            if tested := "test" in request.form:
                try_mail_server(form.server(saved))
            else:
                change_mail_server(form.server(saved))
                flash(_("The mail server is saved."), "success")
                return redirect(url_for(".index"))
    page = {"form": form, "saved": saved, "preset": preset, "presets": PRESETS, "works": tested and not form.errors}
    return render_template("settings/mail_server.html", **page)


def _fixed_server() -> ResponseReturnValue:
    """Ignores the form's fields, so a demo's visitor cannot make it contact a host of their choice."""
    server = mail_server()
    if request.method != "POST":
        is_demo = bool(environment().demo_token)
        return render_template("settings/fixed_mail_server.html", server=server, security=SECURITY, is_demo=is_demo)
    if "test" not in request.form or not server:
        raise UserError(_("The mail server cannot be changed here."))
    try_mail_server(server)
    flash(_("The connection works."), "success")
    return redirect(url_for(".index"))
