"""A mail server on loopback that keeps each message in the demo's inbox and passes none on."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aiosmtpd.controller import Controller

from pm.demo.inbox import Inbox

MISTYPED_DOMAIN = "example.cmo"  # refused, so that the log has failures to put right


@contextmanager
def mail_sink(inbox: Inbox) -> Iterator[str]:
    """Runs the mail server, and yields its SMTP_URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(_Keeper(inbox), "127.0.0.1", port, server_hostname="demo")
    controller.start()
    try:
        yield f"smtp://127.0.0.1:{port}"
    finally:
        controller.stop()


class _Keeper:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    async def handle_RCPT(self, _server: object, _session: object, envelope: Any, address: str, _options: Any) -> str:
        if address.endswith(f"@{MISTYPED_DOMAIN}"):
            return f"550 5.1.2 There is no domain {MISTYPED_DOMAIN}"
        envelope.rcpt_tos.append(address)
        return "250 2.1.5 OK"

    async def handle_DATA(self, _server: object, _session: object, envelope: Any) -> str:
        return f"250 2.0.0 OK, queued as {self._inbox.keep(envelope.content)}"
