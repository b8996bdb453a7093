"""Signing in and out, and the first admin."""

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import EmailField, HiddenField, PasswordField

from pm.accounts import actions, two_factor
from pm.accounts.first_admin import has_users, is_setup_token
from pm.accounts.sign_in import authenticate
from pm.accounts.single_sign_on import sign_in_provider
from pm.errors import UserError
from pm.stores.fields import timezone_names
from pm.web.access import before_two_factor, public, session_token, signed_in_user, visitor
from pm.web.admin.accounts.entering import CodeForm, admit, enter, user_awaiting_code
from pm.web.forms import Form, required
from pm.web.navigation import done, home_url, local_url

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
            return enter(user, request.args.get("next"))
    if visitor() and not form.errors:
        return redirect(local_url(request.args.get("next")) or home_url())
    return render_template("sign_in/login.html", form=form, has_users=has_users(), provider=sign_in_provider())


@blueprint.route("/login/code", methods=["GET", "POST"])
@public
def code() -> ResponseReturnValue:
    form, wanted = CodeForm(), local_url(request.args.get("next"))
    if not (user := user_awaiting_code()):
        if not visitor():
            flash(_("This sign-in has expired, or began in another browser. Start again."), "warning")
        return redirect(url_for(".login", next=wanted))
    if form.validate_on_submit():
        with form.catching_errors():
            two_factor.use_code(user, form.data["code"], request.remote_addr or "")
            if two_factor.is_recovery_code(form.data["code"]):
                flash(_("Recovery codes left: %(count)s.", count=two_factor.recovery_codes_left(user)), "warning")
            return admit(user, wanted)
    return render_template("sign_in/code.html", form=form)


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
            return enter(actions.add_first_admin(form.data["email"], form.data["password"], timezone))
    return render_template("sign_in/first_admin.html", form=form)


@blueprint.post("/logout")
@before_two_factor
def logout() -> ResponseReturnValue:
    actions.sign_out(signed_in_user(), session_token())
    session.clear()
    return done(_("You are signed out."), url_for(".login"))
