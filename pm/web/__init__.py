"""Everything that is served over HTTP."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType

from flask import Blueprint, Flask
from flask_babel import Babel
from werkzeug.middleware.proxy_fix import ProxyFix

from pm.environment import Environment
from pm.extensions.language import bundled
from pm.web import admin, api, public


def init_web(app: Flask, environment: Environment) -> None:
    Babel(app, default_translation_directories=str(bundled("translations")))
    if hops := environment.proxy_hops:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=hops, x_proto=hops, x_host=hops)  # type: ignore[method-assign]
    for package in (admin, api, public):
        for blueprint in blueprints_of(package):
            app.register_blueprint(blueprint)


def blueprints_of(package: ModuleType) -> Iterator[Blueprint]:
    """Every module in the package that has a `blueprint` is served."""
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        module = importlib.import_module(found.name)
        if (blueprint := getattr(module, "blueprint", None)) and blueprint.import_name == module.__name__:
            yield blueprint
