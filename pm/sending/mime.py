"""Builds a message's bytes. A PDF is encoded once and spliced in, where the email package would encode it each time."""

import base64
import binascii
import re
import secrets
import time
import unicodedata
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email.message import MIMEPart
from email.policy import SMTP
from email.utils import formataddr, formatdate
from functools import lru_cache
from itertools import chain, count

from pm.addresses import wire_form
from pm.documents.models import PdfFile
from pm.documents.pdfs import MEGABYTE, pdf_content
from pm.pictures.library import CONTENT_ID_SUFFIX, codes_in, with_sources
from pm.rendering.emails import Rendered
from pm.stores.settings import Settings
from pm.text import one_line

MAX_NAME_LENGTH = 400  # with every character escaped, a name still fits a line
MAX_LINE_LENGTH = 998
MAX_STEM_BYTES = 240  # file systems take 255, with the number and the extension
ENCODED_BYTES_KEPT = 48 * MEGABYTE
_MAX_KEPT_LINE = 2_000

_FOLDS = re.compile(r".{1,68}(?<! )(?= |$)| *[^ ]+")
# Marks that reverse the text after them, and the start of what a reader would decode as an encoded word.
_MISLEADING = re.compile(r"[\u202a-\u202e\u2066-\u2069]|(?<==)\?")

_encoded: OrderedDict[str, bytes] = OrderedDict()


@dataclass(frozen=True)
class EncodedPdf:
    sha256: str
    headers: bytes
    body: bytes


def encode_pdfs(files: Sequence[PdfFile]) -> list[EncodedPdf]:
    """Reads the database the first time. Raises LookupError if a PDF has gone."""
    names = attachment_names([file.file_name for file in files])
    return [EncodedPdf(file.sha256, _pdf_headers(name), _base64(file)) for name, file in zip(names, files, strict=True)]


def attachment_names(file_names: Sequence[str]) -> list[str]:
    """Each ends in .pdf, by which mail programs open it, and no two are alike, whatever their case."""
    names: dict[str, str] = {}
    for file_name in file_names:
        name = _MISLEADING.sub("_", unicodedata.normalize("NFC", file_name))
        stem, extension = (name[:-4], name[-4:]) if name.lower().endswith(".pdf") else (name, ".pdf")
        stem = stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "document"
        choices = chain([stem + extension], (f"{stem} ({number}){extension}" for number in count(2)))
        name = next(choice for choice in choices if choice.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def can_carry_reply_to(sender: Settings, recipient: str) -> bool:
    """No encoding exists for the part before the @. Only a message that needs SMTPUTF8 anyway may hold it raw."""

    def is_ascii(address: str | None) -> bool:
        return not address or address.isascii() or str(wire_form(address)).isascii()

    return is_ascii(sender.reply_to) or not (is_ascii(sender.sender_email) and is_ascii(recipient))


def _base64(file: PdfFile) -> bytes:
    body = _encoded.pop(file.sha256, None)
    if body is None:
        if (content := pdf_content(file.sha256)) is None:
            raise LookupError(f"{file.file_name} is no longer stored")
        body = base64.encodebytes(content).replace(b"\n", b"\r\n")
        room = ENCODED_BYTES_KEPT - len(body) - sum(map(len, list(_encoded.values())))
        while room < 0 and _encoded:
            room += len(_encoded.popitem(last=False)[1])
    _encoded[file.sha256] = body
    return body


def build_message(
    rendered: Rendered,
    sender: Settings,
    to: tuple[str, str],
    pdfs: Sequence[EncodedPdf],
    label: str,
    opt_out_url: str | None = None,
    *,
    token: str | None = None,
    extra_headers: Mapping[str, str] | None = None,
    pictures: Mapping[str, bytes] | None = None,
) -> list[bytes]:
    """`to` is a name and an address. The message comes in pieces, so that all messages share one copy of a PDF.

    The Message-ID, by which the mail server's log is searched, has the token, or else the label and a random part.
    """
    assert sender.sender_email
    unique = secrets.token_hex(12)
    token = token or f"{label}.{unique}"
    headers = {
        "From": _own_mailbox(sender.sender_name or "", sender.sender_email),
        "To": _mailbox(*to),
        "Reply-To": can_carry_reply_to(sender, to[1]) and sender.reply_to and _own_mailbox("", sender.reply_to),
        "Subject": _subject(rendered.subject),
        "Date": _date(int(time.time())),
        "Message-ID": f"<{token}@{str(wire_form(sender.sender_email)).rpartition('@')[2]}>",
        "Auto-Submitted": "auto-generated",
        "List-Unsubscribe": opt_out_url and f"<{opt_out_url}>",
        "List-Unsubscribe-Post": opt_out_url and "List-Unsubscribe=One-Click",
        **(extra_headers or {}),
        "MIME-Version": "1.0",
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value).encode()
    body = _multipart("alternative", unique, [_text("plain", rendered.text), _html(rendered.html, pictures, unique)])
    if pdfs:
        body = _multipart("mixed", unique, [body, *([pdf.headers, pdf.body] for pdf in pdfs)])
    return [head, *body]


def _html(html: str, pictures: Mapping[str, bytes] | None, unique: str) -> list[bytes]:
    """Adds only the pictures that it shows, since mail programs list any other as an attachment."""
    if not pictures or not (shown := sorted(codes_in(html) & pictures.keys())):
        return _text("html", html)
    html = with_sources(html, lambda code: f"cid:{code}{CONTENT_ID_SUFFIX}")
    parts = [_text("html", html), *([pictures[code]] for code in shown)]
    return _multipart("related", unique, parts, ' type="text/html";')


def _multipart(subtype: str, unique: str, parts: Sequence[list[bytes]], parameters: str = "") -> list[bytes]:
    boundary = f"=_{subtype}_{unique}"  # "=_" cannot occur in quoted-printable or in base64
    pieces = [f'Content-Type: multipart/{subtype};{parameters}\r\n boundary="{boundary}"\r\n'.encode()]
    for part in parts:
        pieces += [f"\r\n--{boundary}\r\n".encode(), *part]
    return [*pieces, f"\r\n--{boundary}--\r\n".encode()]


def _text(subtype: str, text: str) -> list[bytes]:
    headers = f'Content-Type: text/{subtype}; charset="utf-8"\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n'
    lines = text.encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
    quoted = [_quoted_line(line) if len(line) <= _MAX_KEPT_LINE else _quoted(line) for line in lines]
    return [headers.encode(), b"\r\n".join(quoted)]


def _quoted(line: bytes) -> bytes:
    return binascii.b2a_qp(line).replace(b"\n", b"\r\n")


_quoted_line = lru_cache(maxsize=1024)(_quoted)  # most lines are the same for every buyer


@lru_cache(maxsize=1024)
def _pdf_headers(file_name: str) -> bytes:
    part = MIMEPart(policy=SMTP.clone(max_line_length=MAX_LINE_LENGTH))
    part.set_content(b"", "application", "pdf", filename=file_name, params={"name": file_name})
    return part.as_bytes()


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)


def _needs_encoding(text: str) -> bool:
    # Text that merely looks like an encoded word would be decoded by the reader.
    return not text.isascii() or "=?" in text


def _encoded_words(text: str, header: str) -> str:
    """Each on a line of at most 76 characters, and none ends inside a character."""
    most = (76 - len(f"{header}: =?utf-8?b??=")) // 4 * 3
    pieces = re.findall(rb"(?s).{1,%d}(?![\x80-\xbf])" % most, text.encode(errors="replace"))
    return "\r\n ".join(f"=?utf-8?b?{base64.b64encode(piece).decode()}?=" for piece in pieces)


def _subject(subject: str) -> str:
    if not _needs_encoding(subject):
        lines = _FOLDS.findall(subject)
        if all(len(f"Subject: {line}") <= MAX_LINE_LENGTH for line in lines):
            return "\r\n".join(lines)
    return _encoded_words(subject, "Subject")


def _mailbox(name: str, address: str) -> str:
    name = one_line(name)[:MAX_NAME_LENGTH]
    if not name:
        return str(wire_form(address))
    # formataddr takes no address with a non-ASCII local part, so it is given the name alone.
    phrase = _encoded_words(name, "From") if _needs_encoding(name) else formataddr((name, ""))[:-3]
    mailbox = f"{phrase} <{wire_form(address)}>"
    return mailbox if len(f"From: {mailbox}") <= 76 else f"{phrase}\r\n <{wire_form(address)}>"


_own_mailbox = lru_cache(maxsize=256)(_mailbox)  # a buyer's would not come again
