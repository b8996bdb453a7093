"""How a client opens an SMTP session: its name, EHLO, and the login."""

import base64
import hmac
import re
import smtplib
import socket
from collections.abc import Iterator
from functools import cache
from urllib.parse import urlsplit

from pm.addresses import wire_form
from pm.stores.lookup import base_url, stores_by_id
from pm.stores.oauth.tokens import xoauth2
from pm.stores.settings import settings

_FULL_NAME = re.compile(r"(?!localhost\.)([a-z0-9-]+\.)+[a-z][a-z0-9-]*", re.IGNORECASE)


def own_name() -> str:
    """Relays drop a client that greets with anything but a full domain name, which a container seldom has."""
    return next(filter(_FULL_NAME.fullmatch, _names()), "[127.0.0.1]")


def greet(session: smtplib.SMTP) -> None:
    """smtplib follows any refused EHLO with HELO, and then reports only that the server has hung up."""
    code, text = session.ehlo()
    try:
        if code == 250 or (code >= 500 and session.helo()[0] == 250):
            return
    except smtplib.SMTPServerDisconnected:
        pass
    raise smtplib.SMTPHeloError(code, text)


def sign_in(session: smtplib.SMTP, username: str, password: str, encrypted: bool) -> None:
    """smtplib's login takes only ASCII, and repeats a wrong password with each mechanism."""
    offered = session.esmtp_features.get("auth", "").upper().split()
    liked = ("PLAIN", "LOGIN", "CRAM-MD5") if encrypted else ("CRAM-MD5", "PLAIN", "LOGIN")
    if not (mechanisms := [each for each in liked if each in offered]):
        raise smtplib.SMTPNotSupportedError(" ".join(["AUTH", *(offered or ["is not offered"])]))
    for mechanism in mechanisms:
        code, text = _authenticate(session, mechanism, username.encode(), password.encode())
        if code in (235, 503):  # 503: no login is needed any more
            return
        # Servers that keep only hashes offer CRAM-MD5 all the same, and refuse the right password.
        if code != 504 and not (code == 535 and mechanism == "CRAM-MD5"):
            break
    raise smtplib.SMTPAuthenticationError(code, text)


def sign_in_with_token(session: smtplib.SMTP, mailbox: str, token: str) -> None:
    if "XOAUTH2" not in session.esmtp_features.get("auth", "").upper().split():
        raise smtplib.SMTPNotSupportedError("AUTH XOAUTH2 is not offered")
    code, text = session.docmd("AUTH", f"XOAUTH2 {base64.b64encode(xoauth2(mailbox, token)).decode()}")
    if code == 334:  # Gmail sends an error first, and its refusal only after an empty line
        code, text = session.docmd("")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, text.replace(token.encode(), b"..."))


def _authenticate(session: smtplib.SMTP, mechanism: str, username: bytes, password: bytes) -> tuple[int, bytes]:
    def say(words: bytes, command: str = "") -> tuple[int, bytes]:
        return session.docmd(command + base64.b64encode(words).decode())

    if mechanism == "PLAIN":
        return say(b"\0" + username + b"\0" + password, "AUTH PLAIN ")
    code, text = session.docmd("AUTH", mechanism)
    if code == 334 and mechanism == "CRAM-MD5":
        return say(username + b" " + hmac.new(password, base64.b64decode(text), "md5").hexdigest().encode())
    for answer in (username, password):
        if code == 334:
            code, text = say(answer)
    return code, text


def _names() -> Iterator[str]:
    yield _machine_name()
    yield _in_ascii(urlsplit(base_url()).hostname)
    for store_id in (None, *stores_by_id()):
        yield _in_ascii((settings(store_id).sender_email or "").rpartition("@")[2])


def _in_ascii(domain: str | None) -> str:
    return (wire_form(f"postmaster@{domain}") or "").partition("@")[2]


@cache
def _machine_name() -> str:
    """This asks DNS."""
    return socket.getfqdn()
