import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from flask import Flask, current_app, has_app_context

from pm.accounts.audit import act_as
from pm.app import create_app
from pm.cli._output import tell
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.schema import database_location, is_empty, migrate, require_current_schema
from pm.outbox.actions import pause_if_restored

SHORTEST_KEY = 16


@contextmanager
def application(
    variables: Mapping[str, str] = os.environ, migrating: bool = False, routes: bool = False
) -> Iterator[Flask]:
    """The application's context, on a database that is up to date."""
    context = (current_app if has_app_context() else create_app(variables, routes=routes)).app_context()
    if not gc.isenabled():
        gc.freeze()  # the collector skips start-up objects, so forked processes keep sharing their memory
        gc.enable()
    with context:
        act_as("command line")
        if migrating:
            _install_or_upgrade()
        else:
            require_current_schema()
        pause_if_restored()  # before the first order is taken, which then counts as new
        yield context.app


def _install_or_upgrade() -> None:
    """An installation that exists keeps a short key, since its stored secrets depend on it."""
    if (new := is_empty()) and len(environment().secret_key) < SHORTEST_KEY:
        advice = "Make one with: openssl rand -hex 32"
        raise UserError(f"Set SECRET_KEY to a random text of at least {SHORTEST_KEY} characters. {advice}")
    migrate()
    if new and not environment().demo_token:
        tell(f"Made a new installation in {database_location()}. To use another, set PM_DATA_DIR or DATABASE_URL.")
