"""Where a user is signed in."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from pm.accounts.sessions import revoke_sessions, sessions_of
from pm.web.access import own_session, signed_in, signed_in_user

blueprint = Blueprint("sessions", __name__, url_prefix="/profile/sessions")

# The first mark that is found decides, since browsers also name those that they descend from.
_BROWSERS = {"Edg": "Edge", "OPR/": "Opera", "Firefox/": "Firefox", "FxiOS/": "Firefox", "Chrome/": "Chrome"}
_BROWSERS |= {"CriOS/": "Chrome", "Safari/": "Safari"}
_SYSTEMS = {"Android": "Android", "iPhone": "iPhone", "iPad": "iPad", "Windows": "Windows", "Mac OS": "macOS"}
_SYSTEMS |= {"CrOS": "ChromeOS", "Linux": "Linux"}


@blueprint.get("")
@signed_in
def index() -> str:
    return render_template("users/sessions.html", sessions=sessions_of(signed_in_user()), own=own_session())


@blueprint.post("/end")
@blueprint.post("/<int:session_id>/end")
@signed_in
def end(session_id: int | None = None) -> ResponseReturnValue:
    revoke_sessions(signed_in_user(), own_session(), session_id)
    flash(_("Your other sessions have ended.") if session_id is None else _("The session has ended."), "success")
    return redirect(url_for(".index"))


@blueprint.app_template_filter()
def browser_name(user_agent: str) -> str:
    found = (next((names[mark] for mark in names if mark in user_agent), None) for names in (_BROWSERS, _SYSTEMS))
    return ", ".join(filter(None, found)) or user_agent[:40] or _("Unknown")
