"""What users can change about themselves."""

from babel import Locale
from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_babel import refresh
from wtforms import PasswordField, SelectField, StringField

from pm.accounts.actions import change_own_password, save_profile
from pm.accounts.single_sign_on import sign_in_provider
from pm.stores.fields import check_timezone, timezone_names
from pm.web.access import signed_in, signed_in_user, start_session
from pm.web.forms import Form, checked, required
from pm.web.localisation import languages
from pm.web.navigation import done

blueprint = Blueprint("profile", __name__, url_prefix="/profile")


class ProfileForm(Form):
    locale = SelectField(_l("Language"))
    timezone = StringField(_l("Time zone"), [required(_l("Enter a time zone.")), checked(check_timezone)])


class CurrentPasswordForm(Form):
    current = PasswordField(_l("Current password"), [required(_l("Enter your password."))])


class PasswordForm(CurrentPasswordForm):
    password = PasswordField(_l("New password"))


@blueprint.route("", methods=["GET", "POST"])
@signed_in
def index() -> ResponseReturnValue:
    form = ProfileForm(obj=(user := signed_in_user()))
    offered = sorted([*languages(), "en_GB"])  # for its dates and its 24-hour clock
    form.locale.choices = {"": _("Same as the browser")} | {code: Locale.parse(code).display_name for code in offered}
    if form.validate_on_submit():
        save_profile(user, form.data["locale"] or None, form.data["timezone"])
        refresh()
        return done(_("Your profile is saved."), url_for(".index"))
    return render_template(
        "users/profile.html", form=form, timezones=timezone_names().values(), provider=sign_in_provider()
    )


@blueprint.route("/password", methods=["GET", "POST"])
@signed_in
def password() -> ResponseReturnValue:
    form, user = PasswordForm(), signed_in_user()
    if form.validate_on_submit():
        with form.catching_errors():
            change_own_password(user, form.data["current"], form.data["password"], request.remote_addr or "")
            start_session(user)
            return done(_("Your password is changed, and your other sessions have ended."), url_for(".index"))
    return render_template("users/password.html", form=form)
