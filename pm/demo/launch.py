"""Starts the demo, isolated from every real database, queue and mail server."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from flask import Flask

from pm.demo.inbox import Inbox
from pm.demo.seed import seed_shop
from pm.demo.sink import mail_sink
from pm.demo.terminal import console, narrate
from pm.errors import UserError
from pm.system.hosts import is_loopback

_IGNORED = ("DATABASE_URL", "REDIS_URL", "SMTP_URL", "SECRET_KEY", "PM_")


@contextmanager
def demo_variables(host: str, port: int) -> Iterator[dict[str, str]]:
    """The environment of the demo's processes, with a data folder and a mail sink that last as long as they do."""
    if not is_loopback(host):
        raise UserError("The demo listens on loopback only. Leave out --host.")
    with TemporaryDirectory(prefix="pm-demo-") as folder, mail_sink(Inbox(Path(folder))) as smtp_url:
        yield {name: value for name, value in os.environ.items() if not name.startswith(_IGNORED)} | {
            "PM_DATA_DIR": folder,
            "PM_BASE_URL": f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}",
            "PM_DEMO_TOKEN": secrets.token_urlsafe(16),
            "SMTP_URL": smtp_url,
        }


@contextmanager
def demo_shop(app: Flask) -> Iterator[None]:
    """Fills the demo's database, and prints each order and email until the `with` block ends."""
    console.print("Setting up a small shop, with a month of orders and mail behind it…")
    seed_shop()
    stop = Event()
    narrator = Thread(target=_narrate, args=(app, stop))
    narrator.start()
    try:
        yield
    finally:
        stop.set()
        narrator.join()


def _narrate(app: Flask, stop: Event) -> None:
    with app.app_context():
        narrate(stop)
