"""Everything that is served over HTTP."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType

from flask import Blueprint, Flask
from flask_bootstrap import Bootstrap5

from pm.web import admin, api, mail_frame, public
from pm.web.access import init_access, leave_unguarded
from pm.web.error_pages import init_error_pages
from pm.web.grid import url_with
from pm.web.headers import init_headers
from pm.web.limits import init_limits
from pm.web.localisation import init_localisation
from pm.web.navigation import home_url, navigation
from pm.web.proxies import init_proxies


def init_web(app: Flask) -> None:
    init_proxies(app)
    _init_templates(app)
    init_localisation(app)
    init_limits(app)
    init_access(app)
    init_headers(app)
    init_error_pages(app)


def add_routes(app: Flask) -> None:
    for blueprint in (*blueprints_of(admin), mail_frame.blueprint):
        app.register_blueprint(blueprint)
    for blueprint in (*blueprints_of(api), *blueprints_of(public)):
        app.register_blueprint(leave_unguarded(blueprint))


def blueprints_of(package: ModuleType) -> Iterator[Blueprint]:
    """Every module in the package that has a `blueprint` is served."""
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        module = importlib.import_module(found.name)
        if (blueprint := getattr(module, "blueprint", None)) and blueprint.import_name == module.__name__:
            yield blueprint


def _init_templates(app: Flask) -> None:
    Bootstrap5(app)
    app.jinja_env.policies["ext.i18n.trimmed"] = True
    app.jinja_env.globals.update(navigation=navigation, home_url=home_url, url_with=url_with)
