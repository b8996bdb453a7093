"""SMTP, step by step: only the step at which a send broke off tells whether the message may have arrived."""

import io
import re
import smtplib
import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pm.addresses import wire_form
from pm.outbox import reasons
from pm.sending.smtp_handshake import greet, sign_in, sign_in_with_token
from pm.sending.transport import Envelope, InDoubt, MailboxRefused, NotSent, TooLarge, Undeliverable, Unreachable
from pm.stores.mail_server import MailServer, Security
from pm.system.tls import encrypting_context, verifying_context

STEP_SECONDS = 30.0  # for connecting, and for each command
MESSAGE_SECONDS = 180.0  # for a whole message up to its final dot
ANSWER_SECONDS = 600.0  # for the answer to that dot, as RFC 5321 asks: giving up leaves the email in doubt
MAX_REPLY_BYTES = 256 * 1024  # for the replies to all commands of one message
MAX_COPIED_BYTES = 64 * 1024  # smaller pieces of a message are joined, and written at once


_MAILBOX_GONE = re.compile(r"5\d\d #?5\.1\.(1|2|3|6|10)(?!\d)")
_WANTS_LOGIN = re.compile(r"530|[45]\d\d .*(authenticat|relay|log ?in|access denied)", re.IGNORECASE)
_PASSWORDS_OFF = re.compile(r"5\d\d 5\.7\.(30|139) .*basic authentication", re.IGNORECASE)  # Microsoft 365
_TOO_LARGE = re.compile(
    r"5\d\d (#?5\.(3\.4|2\.3)(?!\d)"
    r"|(?!#?5\.2\.2).*"  # other codes by their words, but for a full mailbox
    r"(message (is |file |size )?too (large|big|long)|message (size|length) exceeds|too much mail data))",
    re.IGNORECASE,
)


class Dropped(NotSent):
    """The server has ended the connection, before it had the message."""


class SmtpSession(smtplib.SMTP):
    """smtplib's timeout starts anew with every byte received. This has a deadline."""

    deadline: float
    step_seconds: float
    unread_allowance: int
    size = 0  # of the message in hand

    def __init__(self, server: MailServer, name: str, deadline: float) -> None:
        self.allow(deadline)
        self._tls = server.security == Security.TLS
        super().__init__(server.host, server.port, name, self.time_left())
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

    @property
    def size_limit(self) -> int:
        """0 if the server states none."""
        stated = self.esmtp_features.get("size", "")
        return int(stated) if stated.isdecimal() else 0

    def address(self, envelope: Envelope, size: int) -> dict[str, str]:
        """Returns the copies that were refused. The buyer goes first, so that no copy goes without them."""
        sender, recipient = str(wire_form(envelope.sender)), str(wire_form(envelope.recipient))
        international = not (sender + recipient).isascii()
        if international and not self.has_extn("smtputf8"):
            raise Undeliverable(reasons.NEEDS_SMTPUTF8.with_detail(sender if recipient.isascii() else recipient))
        self.size = size
        if 0 < self.size_limit < size:
            raise self._too_large()
        # Told the size, a server can refuse before the upload.
        options = f" SIZE={size}" * self.has_extn("size") + " SMTPUTF8" * international
        self._begin(f"MAIL FROM:<{sender}>{options}", f"RCPT TO:<{recipient}>")
        refused: dict[str, str] = {}
        for copy in envelope.blind_copies:
            if not (international or str(wire_form(copy)).isascii()):
                refused[copy] = reasons.NEEDS_SMTPUTF8
            elif not (reply := self._command(f"RCPT TO:<{wire_form(copy)}>")).startswith("2"):
                refused[copy] = reply
        return refused

    def require_no_login(self, sender: str) -> None:
        """Many servers ask for a login only at a recipient outside their own domains. Other refusals prove nothing."""
        with suppress(Dropped):
            for command in (f"MAIL FROM:<{sender}>", "RCPT TO:<postmaster@example.com>"):
                if _WANTS_LOGIN.match(reply := self._command(command)):
                    raise Unreachable(reasons.LOGIN_NEEDED.with_detail(reply))

    def transmit(self, message: Sequence[bytes]) -> str:
        self._expect("354", self._command("DATA"))
        self.step_seconds = MESSAGE_SECONDS
        try:
            for piece in _as_data(message):
                self.timed_socket().sendall(piece)
        except OSError as error:  # the final dot is the last thing written, so it has not left
            if (reply := self._closing_reply()).startswith(("4", "5")):
                raise self.refusal(reply, of_recipient=False) from None
            raise NotSent(reasons.CONNECTION_LOST.with_detail(error)) from None
        self.deadline, self.step_seconds = time.monotonic() + ANSWER_SECONDS, ANSWER_SECONDS
        try:
            reply = _as_text(*self.getreply())
        except OSError as error:
            raise InDoubt(reasons.NO_ANSWER.with_detail(error)) from None
        if not reply.startswith(("2", "4", "5")):
            raise InDoubt(reasons.NO_ANSWER.with_detail(reply))
        return reply

    def refusal(self, reply: str, of_recipient: bool) -> NotSent:
        return self._too_large(reply) if _TOO_LARGE.match(reply) else _refusal(reply, of_recipient)

    def reset(self) -> bool:
        self.allow(time.monotonic() + STEP_SECONDS)
        try:
            return self._command("RSET").startswith("2")
        except Dropped:
            return False

    def getreply(self) -> tuple[int, bytes]:
        self.file = self.file or io.BufferedReader(_Replies(self))
        return super().getreply()

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        plain = socket.create_connection((host, port), timeout)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return verifying_context().wrap_socket(plain, server_hostname=host) if self._tls else plain

    def _begin(self, mail: str, rcpt: str) -> None:
        """In one round trip where the server allows that (RFC 2920). DATA never joins them: it waits for the mark."""
        if not self.has_extn("pipelining"):
            self._expect("2", self._command(mail))
            self._expect("2", self._command(rcpt), of_recipient=True)
        elif (reply := self._command(mail, rcpt)).startswith("2"):
            self._expect("2", self._command(), of_recipient=True)
        else:
            with suppress(Dropped):
                self._command()  # or the answer to RCPT would pass for the next command's
            raise self.refusal(reply, of_recipient=False)

    def _expect(self, start: str, reply: str, of_recipient: bool = False) -> None:
        if not reply.startswith(start):
            raise self.refusal(reply, of_recipient)

    def _too_large(self, reply: str = "") -> TooLarge:
        facts = (f"{self.size} bytes", self.size_limit and f"limit {self.size_limit} bytes", reply)
        excess = self.size - self.size_limit if 0 < self.size_limit < self.size else None
        return TooLarge(reasons.PAST_SIZE_LIMIT.with_detail(", ".join(fact for fact in facts if fact)), excess)

    def _closing_reply(self) -> str:
        """A server that breaks off an upload often says why."""
        self.allow(time.monotonic() + 1)
        try:
            return _as_text(*self.getreply())
        except OSError:
            return ""
        finally:
            self.close()

    def _command(self, *commands: str) -> str:
        """Writes them all at once, and reads the next reply. An address in wire form has no line break."""
        try:
            if commands:
                self.send("\r\n".join(commands) + "\r\n")
            reply = _as_text(*self.getreply())
        except OSError as error:
            raise Dropped(reasons.CONNECTION_LOST.with_detail(error)) from None
        if reply.startswith("421"):
            raise Dropped(reasons.REFUSED.with_detail(reply))
        return reply


class _Replies(io.RawIOBase):
    def __init__(self, session: SmtpSession) -> None:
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


def connect(server: MailServer, name: str, deadline: float, token: str | None = None) -> SmtpSession:
    session = None
    try:
        session = SmtpSession(server, name, deadline)
        greet(session)
        if server.security == Security.STARTTLS:
            if not session.has_extn("starttls"):
                raise Unreachable(reasons.NO_STARTTLS)
            session.starttls(context=verifying_context())
            greet(session)
        elif server.security == Security.PLAIN and server.username and session.has_extn("starttls"):
            # Whoever chose plain SMTP has set up no trust in a certificate, but the password is better off encrypted.
            session.starttls(context=encrypting_context())
            greet(session)
        if server.username and token:
            sign_in_with_token(session, server.username, token)
        elif server.username:
            sign_in(session, server.username, server.password or "", isinstance(session.sock, ssl.SSLSocket))
    except (OSError, ValueError, Unreachable) as error:
        if session:
            session.close()
        raise _unreachable(error, server) from None
    return session


def _unreachable(error: Exception, server: MailServer) -> Unreachable:
    if isinstance(error, Unreachable):
        return error
    if isinstance(error, ssl.SSLCertVerificationError):
        return Unreachable(reasons.BAD_CERTIFICATE.with_detail(error.verify_message))
    answer = _as_text(error.smtp_code, error.smtp_error) if isinstance(error, smtplib.SMTPResponseException) else error
    if isinstance(error, smtplib.SMTPAuthenticationError) and error.smtp_code >= 500 and server.oauth:
        return Unreachable(reasons.TOKEN_REFUSED.with_detail(answer))
    if _PASSWORDS_OFF.match(str(answer)):
        return Unreachable(reasons.PASSWORDS_OFF.with_detail(answer))
    if isinstance(error, smtplib.SMTPAuthenticationError | smtplib.SMTPNotSupportedError):
        return Unreachable(reasons.LOGIN_REFUSED.with_detail(answer))
    return Unreachable(reasons.UNREACHABLE.with_detail(f"{server.host}:{server.port}, {answer}"))


def _refusal(reply: str, of_recipient: bool) -> NotSent:
    if of_recipient and _MAILBOX_GONE.match(reply):
        return MailboxRefused(reasons.MAILBOX_REFUSED.with_detail(reply))
    if _PASSWORDS_OFF.match(reply):
        return Unreachable(reasons.PASSWORDS_OFF)
    if reply.startswith("530"):  # "authentication required"
        return Unreachable(reasons.LOGIN_REFUSED.with_detail(reply))
    return NotSent(reasons.REFUSED.with_detail(reply))


def _as_data(message: Sequence[bytes]) -> Iterator[bytearray | memoryview]:
    """Doubles each dot that starts a line, and adds the final one. A PDF needs no copy, since base64 has no dots."""
    text = bytearray()
    for piece in message:
        if len(piece) > MAX_COPIED_BYTES and b"." not in piece:
            yield text.replace(b"\n.", b"\n..")
            yield memoryview(piece)[:-1]
            text = bytearray(piece[-1:])  # it tells whether the next piece starts a line
        else:
            text += piece
    yield text.replace(b"\n.", b"\n..") + b".\r\n"


def _as_text(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(words.replace(chr(0), ' ').split())}"[:1000]
