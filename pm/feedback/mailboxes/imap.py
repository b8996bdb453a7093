"""Reads a folder over IMAP. It is opened read-only, so nothing in it is marked, moved or deleted."""

import base64
import imaplib
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any

from pm.environment import environment
from pm.extensions.reason import Reason, ReasonError, coded
from pm.feedback.messages.parts import MAX_BYTES
from pm.stores.mail_server import MailServer, Security
from pm.stores.oauth.tokens import access_token, xoauth2
from pm.system.tls import verifying_context

TIMEOUT_SECONDS = 10.0
SESSION_SECONDS = 45.0

UNREACHABLE = coded("imap_unreachable", "The IMAP server could not be reached, or broke off")
LOGIN_REFUSED = coded("imap_login_refused", "The IMAP server refused the login. Check the user name and the password")
TOKEN_REFUSED = coded(
    "imap_token_refused", "The IMAP server refused the OAuth token. Check that the app may read this mailbox by IMAP"
)
NO_PASSWORD = coded("imap_no_password", "No password or app can be read for this mailbox. Enter it again")
NO_FOLDER = coded("imap_no_folder", "The folder could not be opened. Check its name")
IN_DEMO = coded("imap_in_demo", "The demo contacts no mailbox")

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")  # in every locale


class _Limited(imaplib.IMAP4):
    """imaplib would read whatever size the server announces, and for as long as it keeps talking."""

    def open(self, *arguments: Any, **options: Any) -> None:
        self._deadline = time.monotonic() + SESSION_SECONDS
        super().open(*arguments, **options)

    def read(self, size: int) -> bytes:
        if size > MAX_BYTES:
            raise self.abort("it sent more than was asked for")
        return super().read(size)

    def readline(self) -> bytes:
        if time.monotonic() > self._deadline:
            raise TimeoutError("timed out")
        return super().readline()


class _LimitedWithTls(_Limited, imaplib.IMAP4_SSL):
    pass


class Folder:
    def __init__(self, session: imaplib.IMAP4, name: str) -> None:
        self._session = session
        status, words = session.select(_quoted(_in_utf7(name)), readonly=True)
        if status != "OK":
            raise ReasonError(NO_FOLDER.with_detail(_as_text(words[-1]), limit=300))
        self.uid_validity = int(session.response("UIDVALIDITY")[1][-1] or 0)  # changes when the UIDs start anew

    def uids_after(self, uid: int, since: date) -> list[int]:
        """`since` limits only the first look into the folder."""
        wanted = f"UID {uid + 1}:*" if uid else f"SINCE {since.day}-{_MONTHS[since.month - 1]}-{since.year}"
        found = b" ".join(filter(None, self._ask("SEARCH", wanted))).split()
        return sorted(each for each in map(int, found) if each > uid)  # * is the newest, even if that is older

    def beginning_of(self, uid: int) -> bytes:
        """Empty if the message was deleted meanwhile."""
        replies = self._ask("FETCH", str(uid), f"(BODY.PEEK[]<0.{MAX_BYTES}>)")
        return next((bytes(each[1]) for each in replies if isinstance(each, tuple)), b"")

    def _ask(self, command: str, *arguments: str) -> list[Any]:
        status, replies = self._session.uid(command, *arguments)
        if status != "OK":
            raise imaplib.IMAP4.error(replies[-1])
        return replies


@contextmanager
def open_folder(login: MailServer, name: str) -> Iterator[Folder]:
    """Raises a ReasonError. Call it outside a transaction."""
    if environment().demo_token:
        raise ReasonError(IN_DEMO)
    if not login.password and not login.oauth:
        raise ReasonError(NO_PASSWORD)
    try:
        if login.security == Security.TLS:
            tls = verifying_context()
            session: _Limited = _LimitedWithTls(login.host, login.port, ssl_context=tls, timeout=TIMEOUT_SECONDS)
        else:
            session = _Limited(login.host, login.port, TIMEOUT_SECONDS)
        try:
            if login.security == Security.STARTTLS:
                session.starttls(verifying_context())
            _sign_in(session, login)
            yield Folder(session, name)
            with suppress(OSError, imaplib.IMAP4.error):
                session.logout()
        finally:
            with suppress(OSError):
                session.shutdown()
    except (OSError, ValueError, imaplib.IMAP4.error) as error:
        raise ReasonError(_with_words(UNREACHABLE, error, login.password)) from None


def _sign_in(session: imaplib.IMAP4, login: MailServer) -> None:
    user, secret = login.username or "", login.password or ""
    try:
        if login.oauth:
            secret = access_token(login.oauth, user)
            with suppress(imaplib.IMAP4.error):
                return _authenticate(session, "XOAUTH2", xoauth2(user, secret))
            secret = access_token(login.oauth, user, refused=secret)
            _authenticate(session, "XOAUTH2", xoauth2(user, secret))
        elif "AUTH=PLAIN" in session.capabilities or not (user + secret).isascii() or not secret.isprintable():
            _authenticate(session, "PLAIN", f"\0{user}\0{secret}".encode())
        else:
            session.login(_quoted(user), secret)  # imaplib quotes only the password
    except imaplib.IMAP4.abort:
        raise
    except imaplib.IMAP4.error as error:
        raise ReasonError(_with_words(TOKEN_REFUSED if login.oauth else LOGIN_REFUSED, error, secret)) from None


def _authenticate(session: imaplib.IMAP4, mechanism: str, credentials: bytes) -> None:
    """A second challenge holds the reason for a refusal, and wants an empty answer."""
    answers = iter([credentials])
    session.authenticate(mechanism, lambda _challenge: next(answers, b""))


def _with_words(reason: Reason, error: Exception, secret: str | None) -> Reason:
    words = _as_text(error.args[0] if len(error.args) == 1 else error)
    return reason.with_detail(words.replace(secret, "…") if secret else words, limit=300)


def _as_text(words: object) -> str:
    return words.decode(errors="replace") if isinstance(words, bytes) else str(words)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _in_utf7(name: str) -> str:
    """IMAP's own UTF-7, for a folder such as Rückläufer (RFC 3501, section 5.1.3)."""

    def encoded(run: re.Match[str]) -> str:
        return "&" + base64.b64encode(run[0].encode("utf-16-be"), b"+,").decode().rstrip("=") + "-"

    return re.sub("[^ -~]+", encoded, name.replace("&", "&-"))
