"""Reads and checks the environment variables."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from flask import current_app

from pm.addresses import is_valid
from pm.errors import UserError
from pm.system import data_folder


@dataclass(frozen=True)
class Environment:
    data_dir: Path
    database_url: str = field(repr=False)
    redis_url: str | None = field(repr=False)
    secret_key: str = field(repr=False)
    secret_key_fallbacks: list[str] = field(repr=False)
    smtp_url: str | None = field(repr=False)
    metrics_token: str | None = field(repr=False)
    feedback_secret: str | None = field(repr=False)
    demo_token: str | None = field(repr=False)  # set by `pm up --demo` for its own processes
    base_url: str | None
    lease_seconds: int
    test_mode_recipient: str | None
    match_log: str | None
    proxy_hops: int
    allow_private_webhooks: bool
    dns_server: tuple[str, int] | None


def environment() -> Environment:
    return cast(Environment, current_app.config["ENVIRONMENT"])


def read_environment(variables: Mapping[str, str]) -> Environment:
    given = {name: value.strip() for name, value in variables.items() if value.strip()}
    data_dir = Path(given.get("PM_DATA_DIR", "instance")).resolve()
    database_url = check_url(given, "DATABASE_URL", "postgresql", "postgres")
    if database_url and "SECRET_KEY" not in given:
        raise UserError("Set SECRET_KEY to a long random text: with DATABASE_URL, every host needs the same one.")
    if not database_url:
        data_folder.prepare(data_dir)
    recipient = given.get("PM_TEST_MODE_RECIPIENT")
    if recipient and not is_valid(recipient):
        raise UserError("Set PM_TEST_MODE_RECIPIENT to an email address, or unset it.")
    return Environment(
        data_dir=data_dir,
        database_url=_with_driver(database_url) if database_url else f"sqlite:///{data_dir / data_folder.DATABASE}",
        redis_url=check_url(given, "REDIS_URL", "redis", "rediss", "unix"),
        secret_key=given.get("SECRET_KEY") or data_folder.generated_key(data_dir),
        secret_key_fallbacks=given.get("SECRET_KEY_FALLBACKS", "").replace(",", " ").split(),
        smtp_url=check_url(given, "SMTP_URL", "smtp", "smtp+starttls", "smtps"),
        metrics_token=given.get("PM_METRICS_TOKEN"),
        feedback_secret=given.get("PM_FEEDBACK_SECRET"),
        demo_token=given.get("PM_DEMO_TOKEN"),
        base_url=(check_url(given, "PM_BASE_URL", "https", "http") or "").rstrip("/") or None,
        lease_seconds=_whole_number(given, "PM_LEASE_SECONDS", default=120, least=1),
        test_mode_recipient=recipient,
        match_log=given.get("PM_MATCH_LOG"),
        proxy_hops=_whole_number(given, "PM_PROXY_HOPS", default=0, least=0),
        allow_private_webhooks=_switch(given, "PM_ALLOW_PRIVATE_WEBHOOKS"),
        dns_server=_dns_server(given["PM_DNS_SERVER"]) if "PM_DNS_SERVER" in given else None,
    )


def check_url(given: Mapping[str, str], name: str, *schemes: str) -> str | None:
    if name not in given:
        return None
    with suppress(ValueError):
        parts = urlsplit(given[name])
        if parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.path.strip("/")):
            return given[name]
    # The value is not repeated, since it may hold a password.
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise UserError(f"Set {name} to a URL that starts with {starts}. Percent-encode any / ? # @ in a password.")


def _dns_server(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        return str(ip_address(text)), 53
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        return str(ip_address(parts.hostname or "")), parts.port or 53
    raise UserError("Set PM_DNS_SERVER to an IP address, such as 192.0.2.53 or 192.0.2.53:5353, or unset it.")


def _with_driver(database_url: str) -> str:
    return "postgresql+psycopg://" + database_url.partition("://")[2]


def _switch(given: Mapping[str, str], name: str) -> bool:
    if given.get(name, "0") not in ("0", "1"):
        raise UserError(f"Set {name} to 1, or unset it.")
    return given.get(name) == "1"


def _whole_number(given: Mapping[str, str], name: str, default: int, least: int) -> int:
    text = given.get(name, str(default))
    if not text.isdecimal() or not least <= int(text) <= 86_400:
        raise UserError(f"Set {name} to a whole number from {least} to 86400.")
    return int(text)
