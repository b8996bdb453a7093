"""The one place that contacts a receiver. It follows no redirect, reads no reply's body, and limits the time."""

import asyncio
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import httpx

from pm.environment import environment
from pm.extensions.reason import Reason
from pm.system.hosts import is_public
from pm.system.tls import shared_verifying_context
from pm.webhooks import reasons

TIMEOUT_SECONDS = 15.0  # for the whole request, so a reply that trickles in ends too
CONNECT_SECONDS = 5.0  # for each of the host's addresses


class Post(NamedTuple):
    headers: dict[str, str]
    body: str


class Answer(NamedTuple):
    result: Reason
    milliseconds: int = 0


def post_all(url: str, posts: Sequence[Post]) -> list[Answer]:
    """Posts them side by side. It connects to the very addresses that it checked, so DNS cannot swap one in between."""
    target = httpx.URL(url)
    try:
        found = socket.getaddrinfo(target.raw_host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        return [Answer(reasons.UNREACHABLE.with_detail(error.strerror))] * len(posts)
    addresses = [str(each[4][0]) for each in found]
    if not (allowed := [each for each in addresses if environment().allow_private_webhooks or is_public(each)]):
        return [Answer(reasons.PRIVATE)] * len(posts)
    return asyncio.run(_post_all(target, allowed, posts))


async def _post_all(url: httpx.URL, addresses: Sequence[str], posts: Sequence[Post]) -> list[Answer]:
    # No proxy from the environment, which would resolve the name by itself.
    timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
    async with httpx.AsyncClient(verify=shared_verifying_context(), trust_env=False, timeout=timeout) as client:
        return await asyncio.gather(*(_answer(client, url, addresses, post) for post in posts))


async def _answer(client: httpx.AsyncClient, url: httpx.URL, addresses: Sequence[str], post: Post) -> Answer:
    started = time.monotonic()
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            result = _result_of(await _status_from_any(client, url, addresses, post))
    except (TimeoutError, httpx.TimeoutException):
        result = reasons.TOO_SLOW
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        # The other errors' messages may quote the reply.
        result = reasons.UNREACHABLE.with_detail(error if type(error) is httpx.ConnectError else type(error).__name__)
    return Answer(result, round((time.monotonic() - started) * 1000))


async def _status_from_any(client: httpx.AsyncClient, url: httpx.URL, addresses: Sequence[str], post: Post) -> int:
    for address in addresses[:-1]:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await _status(client, url, address, post)
    return await _status(client, url, addresses[-1], post)


async def _status(client: httpx.AsyncClient, url: httpx.URL, address: str, post: Post) -> int:
    headers = {"Host": url.netloc.decode(), "Content-Type": "application/json", "User-Agent": "Product Messaging"}
    async with client.stream(
        "POST",
        url.copy_with(host=address),
        content=post.body,
        headers=headers | post.headers,
        extensions={"sni_hostname": url.raw_host.decode()},  # the certificate is checked against it too
    ) as reply:
        return reply.status_code


def _result_of(status: int) -> Reason:
    if status == httpx.codes.GONE:
        return reasons.GONE
    reason = {2: reasons.ACCEPTED, 3: reasons.REDIRECTED}.get(status // 100, reasons.REFUSED)
    return reason.with_detail(f"HTTP {status}")
