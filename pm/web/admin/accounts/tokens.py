"""Tokens for the management API."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import SelectField, StringField

from pm.accounts.actions import role_named, roles
from pm.accounts.models import Permission
from pm.accounts.tokens import Token, add_token, revoke_token, tokens
from pm.extensions.database import db
from pm.web.access import requires
from pm.web.forms import Form, required
from pm.web.forms.questions import confirm
from pm.web.navigation import done

blueprint = Blueprint("tokens", __name__, url_prefix="/users/tokens")


class TokenForm(Form):
    name = StringField(_l("Name"), description=_l("The program that will use it. The audit trail shows this name."))
    role = SelectField(_l("Role"), [required(_l("Choose a role."))])


@blueprint.get("")
@requires(Permission.USERS)
def index() -> str:
    return render_template("users/tokens.html", tokens=tokens())


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.USERS)
def new() -> str:
    form, secret = TokenForm(), None
    form.role.choices = {"": _("Choose…")} | {role.name: role.name for role in roles()}
    if form.validate_on_submit():
        with form.catching_errors():
            secret = add_token(form.data["name"], role_named(form.role.data))
    return render_template("users/token.html", form=form, secret=secret)


@blueprint.route("/<int:token_id>/revoke", methods=["GET", "POST"])
@requires(Permission.USERS)
def revoke(token_id: int) -> ResponseReturnValue:
    token, back = db.get_or_404(Token, token_id), url_for(".index")
    consequence = _("A program that uses this token is refused from now on.")
    confirm(_("Revoke %(name)s?", name=token.name), consequence, _("Revoke"), back)
    revoke_token(token)
    return done(_("The token is revoked."), back)
