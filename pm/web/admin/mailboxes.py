"""The mailboxes that bounces come back to."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import SelectField, StringField

from pm.accounts.models import Permission
from pm.errors import UserError
from pm.extensions.database import db
from pm.feedback.mailboxes import actions
from pm.feedback.mailboxes.definition import MailboxDefinition
from pm.feedback.models import Mailbox
from pm.stores.mail_server import secrets_of, stored_secrets
from pm.stores.mail_server_definition import check_host
from pm.web.access import requires
from pm.web.forms import at_most, checked, required
from pm.web.forms.login import LoginForm, check_port
from pm.web.forms.questions import confirm
from pm.web.navigation import done

blueprint = Blueprint("mailboxes", __name__, url_prefix="/settings/mailboxes")

SECURITY = {
    "tls": _l("TLS, usually on port 993"),
    "starttls": _l("STARTTLS, usually on port 143"),
    "plain": _l("None, for this machine only"),
}


class MailboxForm(LoginForm):
    host = StringField(_l("Host"), [required(_l("Enter the IMAP server's host.")), checked(check_host)])
    port = StringField(_l("Port"), [required(_l("Enter a port, such as 993.")), checked(check_port)], default="993")
    security = SelectField(_l("Encryption"), choices=SECURITY, default="tls")
    folder = StringField(_l("Folder"), [required(_l("Enter a folder, such as INBOX.")), at_most(255)], default="INBOX")

    def definition(self, mailbox: Mailbox) -> MailboxDefinition:
        if not self.username.data:
            raise UserError(_("Enter the mailbox's user name."), "username")
        typed = {name: self[name].data for name in ("host", "port", "security", "username", "folder")}
        typed["code"] = mailbox.code or "new"
        stored = stored_secrets(mailbox, MailboxDefinition.parse(typed).server(None))
        if oauth := self.oauth_app(stored.oauth):
            return MailboxDefinition.parse(typed | {"oauth": oauth})
        if not self.password.data and not stored.password:
            raise UserError(_("Enter the password for this server."), "password")
        return MailboxDefinition.parse(typed | {"password": self.password.data})


@blueprint.get("")
@requires(Permission.CONFIG)
def index() -> str:
    mailboxes = db.session.scalars(select(Mailbox).order_by(Mailbox.id)).all()
    return render_template("mailboxes/index.html", mailboxes=mailboxes)


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<int:mailbox_id>", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def edit(mailbox_id: int | None = None) -> ResponseReturnValue:
    saved = None if mailbox_id is None else db.get_or_404(Mailbox, mailbox_id)
    stored, mailbox, works = secrets_of(saved), saved or Mailbox(), False
    form = MailboxForm(obj=saved, data=stored.oauth.without_secrets() if stored.oauth else None)
    if form.validate_on_submit():
        with form.catching_errors():
            if "test" in request.form:
                actions.try_mailbox(mailbox, form.definition(mailbox))
                works = True
            else:
                actions.submit_mailbox(mailbox, form.definition(mailbox))
                return done(_("The mailbox is saved."), url_for(".index"))
    return render_template("mailboxes/edit.html", form=form, mailbox=saved, stored=stored, works=works)


@blueprint.route("/<int:mailbox_id>/delete", methods=["GET", "POST"])
@requires(Permission.CONFIG)
def delete(mailbox_id: int) -> ResponseReturnValue:
    mailbox = db.get_or_404(Mailbox, mailbox_id)
    question = _("Stop reading %(name)s?", name=mailbox.username)
    consequence = _("Bounces that come to it are no longer seen. Its mail and the reports so far stay.")
    confirm(question, consequence, _("Remove"), url_for(".index"))
    actions.delete_mailbox(mailbox)
    return done(_("The mailbox is no longer read."), url_for(".index"))
