"""Starts the demo, apart from every real database, queue and mail server."""

import ipaddress
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import click

from pm.accounts.users import add_user, role_named
from pm.demo import buyers
from pm.demo.sheets import write_sheets
from pm.demo.sink import mail_sink
from pm.environment import environment
from pm.errors import Mistake
from pm.extensions.database import db
from pm.upkeep.setup_file.importing import import_setup

ADMIN = "demo@example.com"
_IGNORED = ("DATABASE_URL", "REDIS_URL", "SMTP_URL", "SECRET_KEY", "PM_")


@contextmanager
def demo_variables(host: str, port: int) -> Iterator[dict[str, str]]:
    """The environment of the demo's processes, with a data folder and a mail sink that last as long as they do."""
    if not _is_loopback(host):
        raise Mistake("The demo listens on loopback only. Leave out --host.")
    with TemporaryDirectory(prefix="pm-demo-") as folder, mail_sink(Path(folder)) as smtp_url:
        yield {name: value for name, value in os.environ.items() if not name.startswith(_IGNORED)} | {
            "PM_DATA_DIR": folder,
            "PM_BASE_URL": f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}",
            "PM_DEMO_TOKEN": secrets.token_urlsafe(16),
            "SMTP_URL": smtp_url,
        }


def open_demo_shop(stop: Event) -> None:
    folder = environment().data_dir
    write_sheets(folder)
    import_setup(Path(shutil.copy(Path(__file__).with_name("setup.toml"), folder)))
    add_user(ADMIN, secrets.token_urlsafe(), role_named("admin"))
    db.session.commit()
    link = f"{environment().base_url}/demo/enter/{environment().demo_token}"
    Thread(target=_open_doors, args=(str(environment().base_url), link, stop), daemon=True).start()


def _open_doors(base_url: str, link: str, stop: Event) -> None:
    buyers.place_first_orders(base_url, stop)
    if not stop.wait(2):
        click.echo(f"\nThe demo is running. Sign in with this link:\n\n    {link}\n\nCtrl+C stops it.\n", err=True)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
