"""A real SMTP server on loopback that keeps what it accepts, and misbehaves on request."""

import asyncio
import email
import email.policy
import threading
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from tests.support.servers import free_port

HANG_UP = "hang up"


@dataclass
class Received:
    sender: str
    recipients: list[str]
    raw: bytes

    @cached_property
    def message(self):
        return email.message_from_bytes(self.raw, policy=email.policy.default)

    @property
    def subject(self):
        return str(self.message["Subject"])

    @property
    def html(self):
        return self.message.get_body(["html"]).get_content()

    @property
    def text(self):
        return self.message.get_body(["plain"]).get_content().replace("\r\n", "\n")

    @property
    def attachments(self):
        return {part.get_filename(): part.get_content() for part in self.message.iter_attachments()}


class MailServer:
    """`on["MAIL" | "RCPT" | "DATA" | "QUIT"]` is a reply, HANG_UP, or a function of the address.

    A function gives either, or None to accept. "DATA" answers the final dot; HANG_UP there keeps the message.
    """

    def __init__(self, **options):
        self.received = []
        self.on = {}
        self.connections = 0
        self.mails_on_connection = 0
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.unstalled = threading.Event()
        hooks = SimpleNamespace(**{name: getattr(self, name) for name in dir(self) if name.startswith("handle_")})
        self._controller = Controller(
            hooks, hostname="127.0.0.1", port=self.port, server_hostname="test", **{"enable_SMTPUTF8": False} | options
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self.unstalled.set()
        self._controller.stop()

    @property
    def recipients(self):
        return [address for message in self.received for address in message.recipients]

    @property
    def only(self):
        assert len(self.received) == 1, f"Received {len(self.received)} messages: {self.recipients}"
        return self.received[0]

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        self.connections += 1
        session.host_name, session.mails = hostname, 0
        return responses

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.mails_on_connection = session.mails = session.mails + 1
        if reply := await self._scripted("MAIL", server, address):
            return reply
        envelope.mail_from = address
        envelope.mail_options.extend(options)
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if reply := await self._scripted("RCPT", server, address):
            return reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(message := Received(envelope.mail_from, envelope.rcpt_tos, envelope.content))
        reply = await self._scripted("DATA", server, envelope.rcpt_tos[0])
        if reply and reply[0] in "45":
            self.received.remove(message)
        return reply or f"250 2.0.0 queued as {len(self.received)}"

    async def handle_QUIT(self, server, session, envelope):
        return await self._scripted("QUIT", server, None) or "221 Bye"

    async def _scripted(self, step, server, address):
        reply = self.on.get(step)
        if callable(reply):  # on a thread, so that it may block to stall this connection
            reply = await asyncio.to_thread(reply, address)
        if reply == HANG_UP:
            server.transport.abort()
        return reply
