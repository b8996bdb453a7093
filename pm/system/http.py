"""Asks another server over HTTP. It follows no redirect, and limits a reply's time and size."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx

from pm.system.hosts import is_loopback
from pm.system.tls import shared_verifying_context


class BadProxy(httpx.HTTPError):
    """The environment names a proxy that cannot be used."""


class TooLarge(httpx.HTTPError):
    pass


@contextmanager
def request(
    method: str, url: str, seconds: float, most_bytes: int, headers: dict[str, str], **options: Any
) -> Iterator[tuple[httpx.Response, Callable[[], bytes]]]:
    """Yields the reply, and a function that reads its body. That is not unpacked: httpx would do so without a limit."""
    deadline = time.monotonic() + seconds
    headers = {"Accept": "application/json", "Accept-Encoding": "identity"} | headers
    with _client_for(url, seconds) as client, client.stream(method, url, headers=headers, **options) as reply:
        yield reply, partial(_read, reply, deadline, most_bytes)


def _client_for(url: str, seconds: float) -> httpx.Client:
    """Uses the environment's proxy, except for loopback addresses, which would lead to the proxy's own host."""
    is_local = is_loopback(host := httpx.URL(url).host) or host.endswith(".localhost")
    try:
        return httpx.Client(timeout=seconds, verify=shared_verifying_context(), trust_env=not is_local)
    except (ValueError, ImportError, httpx.InvalidURL):  # their messages may quote the proxy's password
        raise BadProxy("HTTPS_PROXY") from None


def _read(reply: httpx.Response, deadline: float, most_bytes: int) -> bytes:
    body = bytearray()
    for chunk in reply.iter_raw():
        body += chunk
        if len(body) > most_bytes:
            raise TooLarge("The reply is too large")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("The reply trickles in")
    return bytes(body)
