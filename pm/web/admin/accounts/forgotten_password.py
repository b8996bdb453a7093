"""Resetting a forgotten password by mail."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import EmailField, PasswordField

from pm.accounts.actions import reset_password_by_link
from pm.accounts.password_resets import PAUSE_MINUTES, ask_for_link, links_need_two_factor, owner_of_link
from pm.sending.staff_mail import can_mail_staff
from pm.web.access import public
from pm.web.admin.accounts.entering import CodeForm
from pm.web.forms import Form, required
from pm.web.navigation import done

blueprint = Blueprint("forgotten_password", __name__, url_prefix="/login/reset")


class AddressForm(Form):
    email = EmailField(_l("Email address"), [required(_l("Enter your email address."))])


class NewPasswordForm(CodeForm):
    password = PasswordField(_l("New password"))


@blueprint.route("", methods=["GET", "POST"])
@public
def ask() -> ResponseReturnValue:
    form, can_mail = AddressForm(), can_mail_staff()
    if can_mail and form.validate_on_submit():
        ask_for_link(form.data["email"], request.remote_addr or "")
        message = _(
            "If a user has this address, a link is on its way. You can ask for another in %(minutes)s minutes.",
            minutes=PAUSE_MINUTES,
        )
        flash(message, "info")
        return redirect(url_for("sign_in.login"))
    return render_template(
        "sign_in/forgotten.html", form=form, can_mail=can_mail, needs_two_factor=links_need_two_factor()
    )


@blueprint.route("/<token>", methods=["GET", "POST"])
@public
def choose(token: str) -> ResponseReturnValue:
    """Opening the link uses nothing up, since mail filters open links too."""
    if not (user := owner_of_link(token)):
        flash(_("This link has expired, or was used before. Ask for a new one."), "warning")
        return redirect(url_for(".ask"))
    form = NewPasswordForm()
    if not user.has_two_factor:
        del form.code
    if form.validate_on_submit():
        with form.catching_errors():
            reset_password_by_link(token, form.data["password"], form.data.get("code", ""), request.remote_addr or "")
            return done(_("Your password is changed. Sign in with it."), url_for("sign_in.login"))
    return render_template("sign_in/new_password.html", form=form, user=user)
