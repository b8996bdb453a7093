"""Signing in and out, and the first admin."""

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import EmailField, HiddenField, PasswordField

from pm.accounts import actions
from pm.accounts.first_admin import has_users, is_setup_token
from pm.accounts.models import User
from pm.accounts.sign_in import authenticate
from pm.errors import UserError
from pm.stores.fields import timezone_names
from pm.web.access import public, signed_in, signed_in_user, start_session, visitor
from pm.web.forms import Form, required
from pm.web.navigation import home_url, local_url

blueprint = Blueprint("sign_in", __name__)


class SignInForm(Form):
    email = EmailField(_l("Email address"), [required(_l("Enter your email address."))])
    password = PasswordField(_l("Password"), [required(_l("Enter your password."))])


class FirstAdminForm(SignInForm):
    timezone = HiddenField()  # the browser's


@blueprint.route("/login", methods=["GET", "POST"])
@public
def login() -> ResponseReturnValue:
    form = SignInForm()
    if form.validate_on_submit():
        with form.catching_errors():
            if not (user := authenticate(form.data["email"], form.data["password"], request.remote_addr or "")):
                raise UserError(_("Check the email address and the password, and try again."))
            _sign_in(user)
    if visitor() and not form.errors:
        return redirect(local_url(request.args.get("next")) or home_url())
    return render_template("sign_in/login.html", form=form, has_users=has_users())


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
@public
def first_admin(token: str) -> ResponseReturnValue:
    if not is_setup_token(token):
        abort(404)
    if has_users():
        flash(_("This link has already been used. Sign in instead."), "info")
        return redirect(url_for(".login"))
    form = FirstAdminForm()
    if form.validate_on_submit():
        with form.catching_errors():
            timezone = timezone_names().get(form.data["timezone"].lower(), "UTC")
            _sign_in(actions.add_first_admin(form.data["email"], form.data["password"], timezone))
            return redirect(home_url())
    return render_template("sign_in/first_admin.html", form=form)


@blueprint.post("/logout")
@signed_in
def logout() -> ResponseReturnValue:
    actions.sign_out(signed_in_user())
    session.clear()
    flash(_("You are signed out."), "success")
    return redirect(url_for(".login"))


def _sign_in(user: User) -> None:
    actions.sign_in(user, request.remote_addr)
    start_session(user)
