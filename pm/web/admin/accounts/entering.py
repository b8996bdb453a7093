"""What follows a right password or the provider's word: the code, if the user has one, and then the session."""

from flask import redirect, request, session, url_for
from flask_babel import lazy_gettext as _l
from werkzeug import Response
from wtforms import StringField

from pm.accounts import actions
from pm.accounts.models import User
from pm.accounts.sessions import find_session, open_session
from pm.web.access import session_token, start_session
from pm.web.forms import Form, required
from pm.web.navigation import home_url, local_url

_AWAITS_CODE = "awaits_code"  # in the cookie


class CodeForm(Form):
    # Never filled in again: a refused code is in the way of the next, and an unused one is a secret.
    code = StringField(
        _l("Code"),
        [required(_l("Enter the code."))],
        render_kw={"value": "", "autocomplete": "one-time-code", "autocapitalize": "none", "spellcheck": "false"},
    )


def enter(user: User, wanted: str | None = None) -> Response:
    if not user.has_two_factor:
        return admit(user, wanted)
    session[_AWAITS_CODE] = open_session(user, awaits_code=True)
    return redirect(url_for("sign_in.code", next=local_url(wanted)))


def user_awaiting_code() -> User | None:
    waiting = find_session(session.get(_AWAITS_CODE, ""), awaits_code=True)
    return waiting.user if waiting else None


def admit(user: User, wanted: str | None) -> Response:
    actions.sign_in(user, request.remote_addr, replaces=[session.pop(_AWAITS_CODE, ""), session_token()])
    start_session(user)
    return redirect(local_url(wanted) or home_url())
