"""Who may open what. Every route declares it, and one guard enforces it before the view runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from flask import Flask, abort, current_app, g, redirect, request, url_for
from flask_login import LoginManager, UserMixin, current_user, login_user
from flask_wtf import CSRFProtect
from werkzeug import Response

from pm.accounts import audit
from pm.accounts.models import Permission, User, UserSession
from pm.accounts.sessions import find_session, open_session
from pm.web.http.bodies import receive_body

View = TypeVar("View")
csrf = CSRFProtect()


@dataclass(frozen=True)
class Access:
    permissions: tuple[Permission, ...] = ()
    needs_user: bool = True
    uses_session: bool = True  # then a change needs the CSRF token
    check_secret: Callable[[], object] | None = None
    needs_two_factor: bool = True  # if the user's role requires it

    def __call__(self, view: View) -> View:
        vars(view)["access"] = self
        return view

    def admits(self, user: User | None) -> bool:
        return not self.needs_user or (user is not None and user.can(*self.permissions))


signed_in = Access()
before_two_factor = Access(needs_two_factor=False)  # setting it up, and signing out
public = Access(needs_user=False)  # the forms for signing in
anyone = Access(needs_user=False, uses_session=False)


def requires(permission: Permission, *more: Permission) -> Access:
    """The user needs all of these."""
    return Access((permission, *more))


def requires_secret(check: Callable[[], object]) -> Access:
    """For programs and buyers. `check` refuses the request or returns the caller, which becomes `g.caller`."""
    return Access(needs_user=False, uses_session=False, check_secret=check)


def access_to(endpoint: str) -> Access | None:
    if endpoint in ("static", "bootstrap.static"):
        return anyone
    return getattr(current_app.view_functions.get(endpoint), "access", None)


class _Login(UserMixin):
    def __init__(self, token: str, session: UserSession) -> None:
        self.id, self.session, self.user = token, session, session.user


def _login_of(token: str) -> _Login | None:
    return _Login(token, found) if (found := find_session(token)) else None


def start_session(user: User) -> None:
    login_user(_login_of(open_session(user, request.remote_addr or "", request.user_agent.string)) or abort(403))


def own_session() -> UserSession:
    return cast(_Login, current_user).session


def session_token() -> str:
    return cast(_Login, current_user).id if visitor() else ""


def visitor() -> User | None:
    return cast(User | None, getattr(current_user, "user", None))


def signed_in_user() -> User:
    return visitor() or abort(403)


def can(*permissions: str) -> bool:
    return (user := visitor()) is not None and user.can(*permissions)


def can_open(endpoint: str) -> bool:
    """Whether a link to the endpoint would work for this user."""
    return (access := access_to(endpoint)) is not None and access.admits(visitor())


def allowed_url(endpoint: str, **values: Any) -> str | None:
    return url_for(endpoint, **values) if can_open(endpoint) else None


def init_access(app: Flask) -> None:
    # A token lasts as long as its session, so a form that was left open over lunch still saves.
    app.config.update(WTF_CSRF_CHECK_DEFAULT=False, WTF_CSRF_TIME_LIMIT=None, SESSION_PROTECTION=None)
    csrf.init_app(app)
    logins = LoginManager(app, add_context_processor=False)
    logins.user_loader(_login_of)
    app.before_request(_guard)
    app.jinja_env.globals.update(can=can, can_open=can_open, allowed_url=allowed_url, visitor=visitor)


def _guard() -> Response | None:
    if request.endpoint is None:
        return None
    if (access := access_to(request.endpoint)) is None:
        current_app.logger.error("%s is refused, since it declares no permission", request.endpoint)
        abort(403)
    if not access.uses_session:
        receive_body()
        # A browser's preflight brings no secret. Flask answers it without calling the view.
        if access.check_secret and request.method != "OPTIONS":
            g.caller = access.check_secret()
        return None
    if user := visitor():
        audit.act_as(user.email)
    elif access.needs_user:
        wanted = request.script_root + request.full_path.removesuffix("?")
        return redirect(url_for("sign_in.login", next=wanted if request.method == "GET" and wanted != "/" else None))
    if user and user.lacks_two_factor and access.needs_user and access.needs_two_factor:
        return redirect(url_for("two_factor.new"))
    if not access.admits(user):
        abort(403)
    receive_body()
    csrf.protect()
    return None
