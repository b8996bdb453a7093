"""SMTP, step by step: only the step at which a send broke off tells whether the message may have arrived."""

import base64
import io
import re
import smtplib
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from pm.addresses import wire_form
from pm.delivery.transport import (
    Accepted,
    Envelope,
    InDoubt,
    MailboxRefused,
    NotSent,
    Undeliverable,
    Unreachable,
    Withdrawn,
)
from pm.errors import Mistake
from pm.extensions.language import translate_stored
from pm.outbox import reasons
from pm.outbox.reasons import explained
from pm.stores.mail_server import MailServer, Security

STEP_SECONDS = 30.0  # for connecting, and for each command
MESSAGE_SECONDS = 90.0  # for a whole message, of which the answer to its end may take all that is left
MAX_REPLY_BYTES = 256 * 1024  # to all the commands for one message

_MAILBOX_GONE = re.compile(r"5\d\d #?5\.1\.(1|2|3|6|10)(?!\d)")


class _Dropped(NotSent):
    """The server has ended the connection, before it had the message."""


class SmtpTransport:
    """One connection, opened when it is needed and used again."""

    def __init__(self, server: MailServer) -> None:
        self._server = server
        self._session: _Session | None = None

    def send(self, envelope: Envelope, message: bytes, before_hand_off: Callable[[], None] = lambda: None) -> Accepted:
        deadline = time.monotonic() + MESSAGE_SECONDS
        if self._session:
            # Servers drop connections that are idle or have carried enough. That is no failure of this message.
            with suppress(_Dropped):
                return self._send(self._session, envelope, message, before_hand_off, deadline)
        self._session = _connect(self._server, deadline)
        return self._send(self._session, envelope, message, before_hand_off, deadline)

    def close(self) -> None:
        if session := self._session:
            self._session = None
            session.allow(time.monotonic() + 2)
            with suppress(OSError):
                session.quit()
            session.close()

    def _send(
        self,
        session: "_Session",
        envelope: Envelope,
        message: bytes,
        before_hand_off: Callable[[], None],
        deadline: float,
    ) -> Accepted:
        session.allow(deadline)
        try:
            refused_copies = session.address(envelope)
            waiting_since = time.monotonic()
            before_hand_off()
            session.allow(deadline + time.monotonic() - waiting_since)  # a slow database is not the server's doing
            reply = session.transmit(message)
            if not reply.startswith("2"):
                # With a copy among the recipients, a refusal at the end does not say whose mailbox is meant.
                raise _refusal(reply, of_recipient=len(refused_copies) == len(envelope.blind_copies))
            return Accepted(reply, refused_copies)
        except (NotSent, InDoubt, Withdrawn) as error:
            if isinstance(error, _Dropped | InDoubt) or not session.reset():
                session.close()
                self._session = None
            raise


def check_connection(server: MailServer) -> None:
    """Connects and logs in, as a send would."""
    try:
        _connect(server, time.monotonic() + STEP_SECONDS / 2).close()
    except Unreachable as error:
        raise Mistake(translate_stored(str(error))) from None


class _Session(smtplib.SMTP):
    """smtplib's timeout starts anew with every byte received. This has a deadline."""

    deadline: float
    step_seconds: float
    unread_allowance: int

    def __init__(self, server: MailServer, deadline: float) -> None:
        self.allow(deadline)
        self._tls = server.security == Security.TLS
        super().__init__(server.host, server.port, _own_name(), self.time_left())
        self.command_encoding = "utf-8"

    def allow(self, deadline: float) -> None:
        self.deadline, self.step_seconds, self.unread_allowance = deadline, STEP_SECONDS, MAX_REPLY_BYTES

    def time_left(self) -> float:
        return min(self.step_seconds, max(self.deadline - time.monotonic(), 0.001))

    def timed_socket(self) -> socket.socket:
        assert self.sock
        if self.sock.gettimeout() != (seconds := self.time_left()):  # setting it would let go of the GIL
            self.sock.settimeout(seconds)
        return self.sock

    def address(self, envelope: Envelope) -> dict[str, str]:
        """Gives the copies that were refused. The buyer goes first, so that no copy goes without them."""
        sender, recipient = str(wire_form(envelope.sender)), str(wire_form(envelope.recipient))
        international = not (sender + recipient).isascii()
        if international and not self.has_extn("smtputf8"):
            raise Undeliverable(explained(reasons.NEEDS_SMTPUTF8, sender if recipient.isascii() else recipient))
        self._expect("2", f"MAIL FROM:<{sender}>" + " SMTPUTF8" * international)
        self._expect("2", f"RCPT TO:<{recipient}>", of_recipient=True)
        refused = {}
        for copy in envelope.blind_copies:
            if not (international or str(wire_form(copy)).isascii()):
                refused[copy] = reasons.NEEDS_SMTPUTF8
            elif not (reply := self._command(f"RCPT TO:<{wire_form(copy)}>")).startswith("2"):
                refused[copy] = reply
        return refused

    def transmit(self, message: bytes) -> str:
        self._expect("354", "DATA")
        self.step_seconds = MESSAGE_SECONDS
        try:
            self.timed_socket().sendall(_as_data(message))
        except OSError as error:  # the final dot is the last thing written, so it has not left
            self.close()
            raise NotSent(explained(reasons.CONNECTION_LOST, error)) from None
        try:
            reply = _as_text(*self.getreply())
        except OSError as error:
            raise InDoubt(explained(reasons.NO_ANSWER, error)) from None
        if not reply.startswith(("2", "4", "5")):
            raise InDoubt(explained(reasons.NO_ANSWER, reply))
        return reply

    def reset(self) -> bool:
        try:
            return self._command("RSET").startswith("2")
        except _Dropped:
            return False

    def sign_in(self, username: str, password: str) -> None:
        if (username + password).isascii():
            self.login(username, password)
            return
        code, text = self.docmd("AUTH PLAIN", base64.b64encode(f"\0{username}\0{password}".encode()).decode())
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, text)

    def getreply(self) -> tuple[int, bytes]:
        self.file = self.file or io.BufferedReader(_Replies(self))
        return super().getreply()

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        plain = socket.create_connection((host, port), timeout)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return ssl.create_default_context().wrap_socket(plain, server_hostname=host) if self._tls else plain

    def _expect(self, start: str, command: str, of_recipient: bool = False) -> None:
        if not (reply := self._command(command)).startswith(start):
            raise _refusal(reply, of_recipient)

    def _command(self, command: str) -> str:
        try:
            reply = _as_text(*self.docmd(command))
        except OSError as error:
            raise _Dropped(explained(reasons.CONNECTION_LOST, error)) from None
        if reply.startswith("421"):
            raise _Dropped(explained(reasons.REFUSED, reply))
        return reply


class _Replies(io.RawIOBase):
    def __init__(self, session: _Session) -> None:
        self._session = session

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        session = self._session
        if session.unread_allowance < 0:
            raise ConnectionError("the reply does not end")
        count = session.timed_socket().recv_into(buffer)
        session.unread_allowance -= count
        return count


def _connect(server: MailServer, deadline: float) -> _Session:
    session = None
    try:
        session = _Session(server, deadline)
        session.ehlo_or_helo_if_needed()
        if server.security == Security.STARTTLS:
            if not session.has_extn("starttls"):
                raise Unreachable(reasons.NO_STARTTLS)
            session.starttls(context=ssl.create_default_context())
            session.ehlo_or_helo_if_needed()
        if server.username:
            session.sign_in(server.username, server.password or "")
    except (OSError, UnicodeError, Unreachable) as error:
        if session:
            session.close()
        raise _unreachable(error, server) from None
    return session


def _unreachable(error: Exception, server: MailServer) -> Unreachable:
    if isinstance(error, Unreachable):
        return error
    if isinstance(error, ssl.SSLCertVerificationError):
        return Unreachable(explained(reasons.BAD_CERTIFICATE, error.verify_message))
    answer = _as_text(error.smtp_code, error.smtp_error) if isinstance(error, smtplib.SMTPResponseException) else error
    if isinstance(error, smtplib.SMTPAuthenticationError | smtplib.SMTPNotSupportedError):
        return Unreachable(explained(reasons.LOGIN_REFUSED, answer))
    return Unreachable(explained(reasons.UNREACHABLE, f"{server.host}:{server.port}, {answer}"))


def _refusal(reply: str, of_recipient: bool) -> NotSent:
    if of_recipient and _MAILBOX_GONE.match(reply):
        return MailboxRefused(explained(reasons.MAILBOX_REFUSED, reply))
    if reply.startswith("530"):  # "authentication required"
        return Unreachable(explained(reasons.LOGIN_REFUSED, reply))
    return NotSent(explained(reasons.REFUSED, reply))


def _as_data(message: bytes) -> bytes:
    """Doubles each dot that starts a line, and adds the final one. Base64 has no dots, so a PDF is not searched."""
    dotless = message.rfind(b".") + 1
    return b"".join([message[:dotless].replace(b"\n.", b"\n.."), memoryview(message)[dotless:], b".\r\n"])


def _as_text(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(words.replace(chr(0), ' ').split())}"[:1000]


@cache
def _own_name() -> str:
    """smtplib would ask DNS for it on every connection."""
    return smtplib.SMTP().local_hostname or "localhost"
