"""The people who can sign in."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from sqlalchemy import select
from wtforms import BooleanField, EmailField, PasswordField, SelectField

from pm.accounts import single_sign_on, two_factor
from pm.accounts.actions import add_user, change_user, delete_user, role_named, roles
from pm.accounts.models import Permission, User
from pm.accounts.sessions import revoke_sessions, sessions_of
from pm.documents.uploads import count_uploads
from pm.extensions.database import db
from pm.web.access import own_session, requires, signed_in_user, start_session
from pm.web.forms import Form, required
from pm.web.forms.questions import confirm
from pm.web.navigation import done, home_url
from pm.web.widgets.grid import page_of

blueprint = Blueprint("users", __name__, url_prefix="/users")


class UserForm(Form):
    email = EmailField(_l("Email address"))
    role = SelectField(_l("Role"), [required(_l("Choose a role."))])
    password = PasswordField(_l("Password"))
    active = BooleanField(_l("Can sign in"), description=_l("Switching this off ends the user's sessions at once."))

    def __init__(self, user: User | None = None) -> None:
        super().__init__(data=user and {"email": user.email, "role": user.role.name, "active": user.active})
        self.role.choices = {"": _("Choose…")} | {role.name: role.name for role in roles()}


@blueprint.get("")
@requires(Permission.USERS)
def index() -> str:
    page = page_of(select(User), User.id, {"email": User.email, "created": User.created_at}, default="email")
    return render_template("users/index.html", page=page)


@blueprint.route("/new", methods=["GET", "POST"])
@requires(Permission.USERS)
def new() -> ResponseReturnValue:
    form = UserForm()
    if form.validate_on_submit():
        with form.catching_errors():
            user = add_user(form.data["email"], form.data["password"], role_named(form.data["role"]))
            return done(_("%(email)s can now sign in.", email=user.email), url_for(".index"))
    return render_template("users/edit.html", form=form, user=None)


@blueprint.route("/<int:user_id>", methods=["GET", "POST"])
@requires(Permission.USERS)
def edit(user_id: int) -> ResponseReturnValue:
    form = UserForm(user := db.get_or_404(User, user_id))
    if form.validate_on_submit():
        with form.catching_errors():
            change_user(
                user, form.data["email"], role_named(form.data["role"]), form.data["active"], form.data["password"]
            )
            if user is signed_in_user() and user.active and form.data["password"]:
                start_session(user)
            flash(_("The user is saved."), "success")
            return redirect(url_for(".index") if signed_in_user().can(Permission.USERS) else home_url())
    return render_template("users/edit.html", form=form, user=user, sessions=sessions_of(user))


@blueprint.post("/<int:user_id>/sessions/end")
@requires(Permission.USERS)
def end_sessions(user_id: int) -> ResponseReturnValue:
    revoke_sessions(user := db.get_or_404(User, user_id), own_session())
    is_own = user is signed_in_user()
    flash(_("Your other sessions have ended.") if is_own else _("The user's sessions have ended."), "success")
    return redirect(url_for(".edit", user_id=user_id))


@blueprint.post("/<int:user_id>/two-factor/off")
@requires(Permission.USERS)
def switch_two_factor_off(user_id: int) -> ResponseReturnValue:
    user, back = db.get_or_404(User, user_id), url_for(".edit", user_id=user_id)
    question = _("Switch off two-factor sign-in for %(email)s?", email=user.email)
    consequence = _("Their password is then enough to sign in. Make sure that it is really they who ask.")
    confirm(question, consequence, _("Switch off"), back)
    two_factor.switch_off(user)
    return done(_("Two-factor sign-in is off."), back)


@blueprint.post("/<int:user_id>/unlink")
@requires(Permission.USERS)
def unlink(user_id: int) -> ResponseReturnValue:
    single_sign_on.unlink(db.get_or_404(User, user_id))
    return done(_("The link is removed."), url_for(".edit", user_id=user_id))


@blueprint.route("/<int:user_id>/delete", methods=["GET", "POST"])
@requires(Permission.USERS)
def delete(user_id: int) -> ResponseReturnValue:
    user = db.get_or_404(User, user_id)
    delete_user(user, dry_run=True)
    lines = [_("They can no longer sign in. The audit trail keeps what they did.")]
    if user is signed_in_user():
        lines.append(_("This is your own account, so you are signed out."))
    elif sessions := sessions_of(user):
        lines.append(_("Sessions that end at once: %(count)s.", count=len(sessions)))
    if unsaved := count_uploads(user_id):
        lines.append(_("Documents that they uploaded and did not save, which are discarded: %(count)s.", count=unsaved))
    confirm(_("Delete %(name)s?", name=user.email), "\n".join(lines), _("Delete"), url_for(".index"))
    delete_user(user)
    return done(_("The user is deleted."), url_for(".index"))
