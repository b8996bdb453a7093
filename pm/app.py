"""The application factory."""

import logging
import os
from collections.abc import Mapping
from importlib import import_module
from io import TextIOWrapper
from logging.handlers import WatchedFileHandler
from pathlib import Path

from flask import Flask

import pm.accounts.audit  # every process writes the audit trail
import pm.accounts.tokens  # and knows every table: pruning and a change of key go by them
import pm.catalogue.models
import pm.content.models
import pm.feedback.models
import pm.health.models
import pm.intake.notifications.models
import pm.intake.packages.models
import pm.intake.platforms.parent_skus
import pm.intake.polling.models
import pm.intake.reasons  # and the words of every stored reason
import pm.mailings.models
import pm.order_files.models
import pm.outbox.figures.models
import pm.outbox.history.models
import pm.outbox.models
import pm.outbox.protocol.rate_limit
import pm.outbox.reasons
import pm.outbox.relay_trouble.models
import pm.outbox.restores.models
import pm.outbox.suppression
import pm.pictures.models
import pm.recalls.models
import pm.rules.models
import pm.stores.report_secret
import pm.webhooks.models
import pm.webhooks.reasons  # noqa: F401
from pm.environment import Environment, read_environment
from pm.extensions.database import init_database
from pm.system.logs import Formatter
from pm.system.private_files import create_private
from pm.web import add_routes, init_web

LOG_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"


def create_app(variables: Mapping[str, str] = os.environ, *, routes: bool = True) -> Flask:
    """Commands and workers do without the routes, which would double their time to start."""
    environment = read_environment(variables)
    app = Flask("pm")
    app.config.update(
        ENVIRONMENT=environment,
        SECRET_KEY=environment.secret_key,
        SECRET_KEY_FALLBACKS=environment.secret_key_fallbacks,
    )
    _init_logging(environment)
    init_database(app, environment.database_url)
    init_web(app)
    if routes:
        add_routes(app)
        if environment.demo_token:
            app.register_blueprint(import_module("pm.demo.views").blueprint)
    return app


def _init_logging(environment: Environment) -> None:
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.WARNING if environment.demo_token else logging.NOTSET)  # the demo prints its own events
    terminal.setFormatter(Formatter(LOG_FORMAT))
    logging.basicConfig(handlers=[terminal])
    logging.getLogger("pm").setLevel(logging.INFO)
    matching = logging.getLogger("pm.matching")
    matching.handlers.clear()
    matching.propagate = not environment.match_log
    if environment.match_log:
        handler = _PrivateLog(environment.match_log, encoding="utf-8")
        handler.setFormatter(Formatter(LOG_FORMAT))
        matching.addHandler(handler)


class _PrivateLog(WatchedFileHandler):
    def _open(self) -> TextIOWrapper:
        """Also called after the file was rotated away."""
        create_private(Path(self.baseFilename))
        return super()._open()
