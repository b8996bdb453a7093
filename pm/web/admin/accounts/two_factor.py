"""Switching two-factor sign-in on and off, and recovery codes."""

import segno
from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from pm.accounts import two_factor
from pm.accounts.sign_in import confirm_password
from pm.extensions.encryption import encrypt, readable
from pm.web.access import before_two_factor, own_session, signed_in, signed_in_user
from pm.web.admin.accounts.entering import CodeForm
from pm.web.admin.accounts.profile import CurrentPasswordForm
from pm.web.navigation import done

blueprint = Blueprint("two_factor", __name__, url_prefix="/profile/two-factor")

_OFFERED = "offered_totp_secret"  # in the cookie


class PasswordAndCodeForm(CurrentPasswordForm, CodeForm):
    pass


@blueprint.route("/new", methods=["GET", "POST"])
@before_two_factor
def new() -> ResponseReturnValue:
    if (user := signed_in_user()).has_two_factor:
        return redirect(url_for(".index"))
    form, secret = PasswordAndCodeForm(), _offered_secret()
    if form.validate_on_submit():
        with form.catching_errors():
            confirm_password(user, form.data["current"], request.remote_addr or "")
            codes = two_factor.switch_on(own_session(), secret, form.data["code"])
            del session[_OFFERED]
            return render_template("two_factor/recovery_codes.html", codes=codes)
    qr_code = segno.make_qr(two_factor.app_link(user, secret), error="m").svg_data_uri(scale=4, light="white")
    return render_template("two_factor/new.html", form=form, secret=secret, qr_code=qr_code)


@blueprint.route("", methods=["GET", "POST"])
@signed_in
def index() -> ResponseReturnValue:
    if not (user := signed_in_user()).has_two_factor:
        return redirect(url_for(".new"))
    form = PasswordAndCodeForm()
    if form.validate_on_submit():
        with form.catching_errors():
            confirm_password(user, form.data["current"], request.remote_addr or "")
            two_factor.use_code(user, form.data["code"], request.remote_addr or "")
            if "off" not in request.form:
                return render_template("two_factor/recovery_codes.html", codes=two_factor.renew_recovery_codes(user))
            two_factor.switch_off(user)
            return done(_("Two-factor sign-in is off."), url_for("profile.index"))
    return render_template("two_factor/index.html", form=form, left=two_factor.recovery_codes_left(user))


def _offered_secret() -> str:
    """The same throughout a session, since a phone may reload the page while its owner is in the app."""
    session_id, stored = session.get(_OFFERED, (None, None))
    if session_id != own_session().id or not (secret := readable(stored)):
        secret = two_factor.new_secret()
        session[_OFFERED] = (own_session().id, encrypt(secret))
    return secret
