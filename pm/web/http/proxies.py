"""Gives each request the address that its browser sees: the host that the proxies report, and PM_BASE_URL's path."""

from collections.abc import Iterable
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, request
from werkzeug.middleware.proxy_fix import ProxyFix

from pm.environment import Environment
from pm.stores.lookup import public_address


def init_proxies(app: Flask) -> None:
    direct = app.wsgi_app

    def as_the_browser_sees_it(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given: Environment = app.config["ENVIRONMENT"]
        if prefix := unquote(urlsplit(given.base_url or "").path, "latin-1"):
            _mount(environ, prefix)
        if not (hops := given.proxy_hops):
            return direct(environ, start_response)
        # Every proxy adds to X-Forwarded-For, but most replace these two or pass them on.
        for header in environ.keys() & {"HTTP_X_FORWARDED_HOST", "HTTP_X_FORWARDED_PROTO"}:
            environ[header] = environ[header].split(",")[-hops:][0]
        return ProxyFix(direct, x_for=hops, x_proto=1, x_host=1)(environ, start_response)

    app.wsgi_app = as_the_browser_sees_it  # type: ignore[method-assign]


def public_url() -> str:
    """The address to copy into a shop. Behind a proxy, it differs from the one that the process listens on."""
    return (public_address() or request.url_root).rstrip("/")


def _mount(environ: WSGIEnvironment, prefix: str) -> None:
    """The proxy may have taken the prefix off the path, or not."""
    if not environ.get("SCRIPT_NAME"):
        environ["SCRIPT_NAME"] = prefix
        if f"{environ['PATH_INFO']}/".startswith(f"{prefix}/"):
            environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix)
