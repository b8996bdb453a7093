import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from flask import Flask, current_app, has_app_context

from pm.accounts.audit import act_as
from pm.app import create_app
from pm.cli._installation import install_or_upgrade
from pm.extensions.schema import require_current_schema
from pm.outbox.actions import pause_if_restored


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
            install_or_upgrade()
        else:
            require_current_schema()
        pause_if_restored()  # before the first order is taken, which then counts as new
        yield context.app
