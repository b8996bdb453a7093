"""Takes a returned email apart, however its sender has bent the standards."""

import re
from codecs import BOM_UTF8
from email import message_from_bytes
from email.message import Message
from email.parser import HeaderParser
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from pm.outbox.delivery.tokens import find_token

MAX_BYTES = 512 * 1024  # a report comes before the email that it returns, whose PDFs are of no interest
MAX_RECIPIENTS = 100
ADDRESS = r"""(?:"[^"\n]{1,64}"|[^\s<>()\[\],;:"@]{1,64})@[\w-]{1,63}(?:\.[\w-]{1,63}){0,20}"""

_MAX_TEXT_LENGTH = 30_000
_RETURNED = ("text/rfc822", "text/rfc822-headers", "text/global", "text/global-headers")


class _Part(Message):
    def get_content_type(self) -> str:
        """Keeps the parser out of enclosed messages. A bounce that somebody forwards is then no bounce."""
        return re.sub("^message/", "text/", super().get_content_type())


class Parts:
    def __init__(self, raw: bytes) -> None:
        """Raises ValueError for what is not an email."""
        self._message = message_from_bytes(raw[:MAX_BYTES].removeprefix(BOM_UTF8).lstrip(), _Part)
        if not {"from", "content-type", "return-path"} & {name.lower() for name in self._message}:
            raise ValueError("no headers")
        self._texts = [
            (part.get_content_type(), _decoded(part))
            for part in self._message.walk()
            if part.get_content_maintype() == "text"
        ]

    def header(self, name: str) -> str:
        return field(self._message, name)

    def text(self, *types: str) -> str:
        """The first part of one of these types. `message/…` is called `text/…` here."""
        return next((text for type, text in self._texts if type in types), "")

    @cached_property
    def notice(self) -> str:
        """What the sender wrote for people."""
        html = self.text("text/html")
        return self.text("text/plain") or LexborHTMLParser(html).text(separator="\n")

    @cached_property
    def returned(self) -> Message:
        """The headers of the email that this one is about."""
        return HeaderParser().parsestr(self.text(*_RETURNED).lstrip())

    @cached_property
    def token(self) -> str | None:
        """Some relays replace the Message-ID, and leave the token only in another header."""
        own = field(self.returned, "Message-ID"), self.header("In-Reply-To")
        return find_token(*own, *(text for _, text in self._texts), self.header("References"))

    def as_text(self) -> str:
        """Decoded, so that an admin can read it and erasure finds an address in it."""
        names = ("From", "Subject", "In-Reply-To", "References")
        headers = "\n".join(f"{name}: {value}" for name in names if (value := self.header(name)))
        return "\n\n".join([headers, *(text for _, text in self._texts)])


def field(block: Message, name: str) -> str:
    """On one line. Several fields of that name are joined by commas."""
    values = ", ".join(value for key, value in block.raw_items() if key.lower() == name.lower())
    return " ".join(values[:_MAX_TEXT_LENGTH].encode(errors="surrogateescape").decode(errors="replace").split())


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(ADDRESS, text)))[:MAX_RECIPIENTS]


def _decoded(part: Message) -> str:
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    try:
        text = content.decode(part.get_content_charset("utf-8")).encode().decode()
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
    return re.sub(r"\r\n?", "\n", text[:_MAX_TEXT_LENGTH])
