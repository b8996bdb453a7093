"""Who may open what. Every admin route declares it, and one guard enforces it before the body is read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

from flask import Blueprint, Flask, abort, current_app, redirect, request, url_for
from flask_login import LoginManager, UserMixin, current_user, login_user
from flask_wtf import CSRFProtect
from werkzeug import Response

from pm.accounts import audit
from pm.accounts.models import Permission, User
from pm.accounts.sign_in import user_of_session
from pm.web.bodies import receive_body

Guarded = TypeVar("Guarded")  # a view, or a blueprint for all of its views
csrf = CSRFProtect()


@dataclass(frozen=True)
class Access:
    permissions: tuple[Permission, ...] = ()
    needs_user: bool = True
    needs_csrf_token: bool = True

    def __call__(self, guarded: Guarded) -> Guarded:
        vars(guarded)["access"] = self
        return guarded

    def admits(self, user: User | None) -> bool:
        return not self.needs_user or (user is not None and user.can(*self.permissions))


signed_in = Access()
public = Access(needs_user=False)
UNGUARDED = Access(needs_user=False, needs_csrf_token=False)


def requires(permission: Permission, *more: Permission) -> Callable[[Guarded], Guarded]:
    """The user needs all of these."""
    return Access((permission, *more))


def leave_unguarded(blueprint: Blueprint) -> Blueprint:
    """For programs and buyers, who bring a secret of their own and no session."""
    return UNGUARDED(blueprint)


def access_to(endpoint: str) -> Access | None:
    if endpoint in ("static", "bootstrap.static"):
        return UNGUARDED
    declarers = current_app.view_functions.get(endpoint), current_app.blueprints.get(endpoint.partition(".")[0])
    return next((each.access for each in declarers if each and hasattr(each, "access")), None)


class _Login(UserMixin):
    def __init__(self, user: User) -> None:
        self.user, self.id = user, user.session_token


def start_session(user: User) -> None:
    login_user(_Login(user))


def visitor() -> User | None:
    return cast(User | None, getattr(current_user, "user", None))


def signed_in_user() -> User:
    return visitor() or abort(403)


def can(*permissions: str) -> bool:
    return (user := visitor()) is not None and user.can(*permissions)


def can_open(endpoint: str) -> bool:
    """Whether a link to the endpoint would work for this user."""
    return (
        endpoint in current_app.view_functions
        and (access := access_to(endpoint)) is not None
        and access.admits(visitor())
    )


def init_access(app: Flask) -> None:
    # A token lasts as long as its session, so a form that was left open over lunch still saves.
    app.config.update(WTF_CSRF_CHECK_DEFAULT=False, WTF_CSRF_TIME_LIMIT=None, SESSION_PROTECTION=None)
    csrf.init_app(app)
    logins = LoginManager(app, add_context_processor=False)
    logins.user_loader(lambda token: (user := user_of_session(token)) and _Login(user))
    app.before_request(_guard)
    app.jinja_env.globals.update(can=can, can_open=can_open, visitor=visitor)


def _guard() -> Response | None:
    if request.endpoint is None:
        return None
    if (access := access_to(request.endpoint)) is UNGUARDED:
        receive_body()
        return None
    if access is None:
        current_app.logger.error("%s is refused, since it declares no permission", request.endpoint)
        abort(403)
    if user := visitor():
        audit.act_as(user.email)
    elif access.needs_user:
        wanted = request.script_root + request.full_path.removesuffix("?")
        return redirect(url_for("sign_in.login", next=wanted if request.method == "GET" and wanted != "/" else None))
    if not access.admits(user):
        abort(403)
    receive_body()
    if access.needs_csrf_token:
        csrf.protect()
    return None
