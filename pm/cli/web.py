import socket
from collections.abc import Callable
from typing import Any

import click
from flask import Flask
from gunicorn.app.base import BaseApplication

from pm.accounts.first_admin import setup_path
from pm.cli._application import application
from pm.cli._output import tell
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.database import db
from pm.outbox.protocol.holds import Holds
from pm.stores.actions import note_listening_address
from pm.system.gunicorn_worker import Worker

MAKES_ITS_OWN_APPLICATION = True


def address_options(command: Callable[..., Any]) -> Callable[..., Any]:
    host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
    return host(click.option("--port", type=click.IntRange(1, 65_535), default=8000, show_default=True)(command))


@click.command()
@address_options
def web(host: str, port: int) -> None:
    """Serve the admin's pages, the webhooks and the API."""
    require_free_port(host, port)
    with application(routes=True) as app:
        listening = f"http://{_netloc(socket.gethostname() if host in ('0.0.0.0', '::') else host, port)}"
        note_listening_address(listening)
        greeting = f"Listening on {listening}"
        if path := setup_path():
            greeting += f"\nCreate the first admin: {environment().base_url or listening}{path}"
        if Holds().rules_lacking_an_address:
            greeting += "\nEmails with a personal or unsubscribe link wait for a public address. Set PM_BASE_URL."
        db.session.close()
        db.engine.dispose()  # no connection may cross the fork
    _Server(app, bind=_netloc(host, port), when_ready=lambda _server: tell(greeting)).run()


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise UserError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None


def _netloc(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class _Server(BaseApplication):
    def __init__(self, app: Flask, **options: Any) -> None:
        self._app = app
        self._options = {"workers": 2, "threads": 4, "loglevel": "warning", "graceful_timeout": 10} | options
        self._options["worker_class"] = Worker
        self._options["control_socket_disable"] = True  # it would be shared with every other gunicorn of this user
        super().__init__()

    def load_config(self) -> None:
        assert self.cfg
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app
