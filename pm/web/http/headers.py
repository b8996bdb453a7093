"""What browsers are told: the session cookie and the security headers. Programs get neither."""

from urllib.parse import quote, urlsplit

from flask import Flask, Request, Response, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface

from pm.accounts.sessions import LIFETIME
from pm.environment import environment

# Bootstrap draws its ticks and arrows from data: URLs.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'self'"
)


def is_from_program(incoming: Request) -> bool:
    return incoming.path.startswith(("/api/", "/hooks/"))


class _BrowserSessions(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return None if is_from_program(request) else super().open_session(app, request)

    def get_cookie_path(self, app: Flask) -> str:
        # On the public host, the other paths belong to others.
        is_public = request.host == urlsplit(environment().base_url or "").netloc
        return quote(request.script_root) if is_public and request.script_root else "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        # Not always: a first try over plain HTTP must be able to sign in.
        return request.is_secure or (environment().base_url or "").startswith(f"https://{request.host}")


def init_headers(app: Flask) -> None:
    app.session_interface = _BrowserSessions()
    app.config.update(
        SESSION_COOKIE_NAME="pm_session", SESSION_COOKIE_SAMESITE="Lax", PERMANENT_SESSION_LIFETIME=LIFETIME
    )
    app.after_request(_add_headers)


def _add_headers(response: Response) -> Response:
    """A header that the view has set stays."""
    if not is_from_program(request):
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        response.headers.setdefault("X-Content-Type-Options", "nosniff")
        response.headers.setdefault("Referrer-Policy", "same-origin")
        response.headers.setdefault("Cache-Control", "no-store")
    return response
