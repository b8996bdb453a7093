"""The sender check has a page of its own, so that the mail server's page never waits for DNS."""

from flask import Blueprint, render_template, request
from flask_babel import lazy_gettext as _l
from wtforms import StringField

from pm.accounts.models import Permission
from pm.health.senders import check_senders, sender_domains
from pm.web.access import requires
from pm.web.forms import Form

blueprint = Blueprint("sender_check", __name__, url_prefix="/settings/sender-check")
blueprint.add_app_template_global(sender_domains)


class SelectorForm(Form):
    selector = StringField(
        _l("DKIM selector"),
        description=_l("It stands after s= in the DKIM-Signature header of an email that you sent."),
    )


@blueprint.get("")
@requires(Permission.CONFIG)
def index() -> str:
    form, domains = SelectorForm(formdata=request.args), []
    with form.catching_errors():
        domains = check_senders(form.selector.data or "")
    return render_template("settings/sender_check.html", form=form, domains=domains)
