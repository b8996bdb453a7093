"""Roles, each a set of permissions."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import func, select
from wtforms import BooleanField, SelectMultipleField, StringField

from pm.accounts.actions import delete_role, save_role
from pm.accounts.models import Permission, Role, User
from pm.extensions.database import db
from pm.web.access import can, requires
from pm.web.forms import Form
from pm.web.forms.questions import confirm
from pm.web.navigation import done, home_url

blueprint = Blueprint("roles", __name__, url_prefix="/users/roles")

ALLOWS = {
    Permission.MANAGE: _l("Create and edit rules and documents; send tests; see previews"),
    Permission.MANAGE_DELETE: _l("Delete rules"),
    Permission.TEMPLATES: _l("Edit templates and blocks"),
    Permission.LOG: _l("See buyers' data: the email log, orders and suppressed addresses; resend and cancel"),
    Permission.CONFIG: _l("Change settings, stores, sources and the mail server; load and erase orders"),
    Permission.OPS: _l("See and manage background jobs"),
    Permission.USERS: _l("Manage users and roles, and so grant any permission; read the audit trail"),
}


class RoleForm(Form):
    name = StringField(_l("Name"))
    permissions = SelectMultipleField(_l("Permissions"), default=list)
    requires_two_factor = BooleanField(
        _l("Requires two-factor sign-in"), description=_l("Its users can do nothing else until they have set it up.")
    )


@blueprint.get("")
@requires(Permission.USERS)
def index() -> str:
    members = select(func.count()).where(User.role_id == Role.id).scalar_subquery()
    rows = db.session.execute(select(Role, members.label("members")).order_by(Role.name)).all()
    return render_template("users/roles.html", rows=rows, allows=ALLOWS)


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<int:role_id>", methods=["GET", "POST"])
@requires(Permission.USERS)
def edit(role_id: int | None = None) -> ResponseReturnValue:
    role = None if role_id is None else db.get_or_404(Role, role_id)
    form = RoleForm(obj=role)
    form.permissions.choices = {each.value: f"{words} ({each})" for each, words in ALLOWS.items()}
    if form.validate_on_submit():
        with form.catching_errors():
            save_role(role or Role(), **form.data)
            return done(_("The role is saved."), url_for(".index") if can(Permission.USERS) else home_url())
    return render_template("users/role.html", form=form, role=role)


@blueprint.route("/<int:role_id>/delete", methods=["GET", "POST"])
@requires(Permission.USERS)
def delete(role_id: int) -> ResponseReturnValue:
    role = db.get_or_404(Role, role_id)
    consequence = _("A role can be deleted once no user has it.")
    confirm(_("Delete %(name)s?", name=role.name), consequence, _("Delete"), url_for(".index"))
    delete_role(role)
    return done(_("The role is deleted."), url_for(".index"))
