"""Builds a message's bytes. A PDF is encoded once and spliced in, where the email package would encode it each time."""

import base64
import binascii
import secrets
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from email.charset import Charset
from email.header import Header
from email.message import MIMEPart
from email.policy import SMTP
from email.utils import formataddr, formatdate
from functools import lru_cache

from pm.addresses import wire_form
from pm.documents.models import PdfFile
from pm.documents.pdfs import MEGABYTE, pdf_content
from pm.rendering.emails import Rendered
from pm.stores.settings import Settings
from pm.text import one_line

MAX_NAME_LENGTH = 120  # keeps a name in one encoded word, on a line of legal length
ENCODED_BYTES_KEPT = 48 * MEGABYTE

_encoded: OrderedDict[str, bytes] = OrderedDict()


@dataclass(frozen=True)
class EncodedPdf:
    headers: bytes
    body: bytes


def encode_pdf(file: PdfFile) -> EncodedPdf:
    """Reads the database the first time. Raises LookupError if the PDF has gone."""
    body = _encoded.pop(file.sha256, None)
    if body is None:
        if (content := pdf_content(file.sha256)) is None:
            raise LookupError(f"{file.file_name} is no longer stored")
        body = base64.encodebytes(content).replace(b"\n", b"\r\n")
        room = ENCODED_BYTES_KEPT - len(body) - sum(map(len, list(_encoded.values())))
        while room < 0 and _encoded:
            room += len(_encoded.popitem(last=False)[1])
    _encoded[file.sha256] = body
    return EncodedPdf(_pdf_headers(file.file_name), body)


def build_message(
    rendered: Rendered,
    sender: Settings,
    to: tuple[str, str],
    pdfs: Sequence[EncodedPdf],
    label: str,
    opt_out_url: str | None = None,
) -> bytes:
    """`to` is a name and an address. The label starts the Message-ID, by which the mail server's log is searched."""
    assert sender.sender_email
    unique = secrets.token_hex(12)
    headers = {
        "From": _mailbox(sender.sender_name or "", sender.sender_email),
        "To": _mailbox(*to),
        "Reply-To": sender.reply_to and _mailbox("", sender.reply_to),
        "Subject": _subject(rendered.subject),
        "Date": formatdate(usegmt=True),
        "Message-ID": f"<{label}.{unique}@{str(wire_form(sender.sender_email)).rpartition('@')[2]}>",
        "Auto-Submitted": "auto-generated",
        "List-Unsubscribe": opt_out_url and f"<{opt_out_url}>",
        "List-Unsubscribe-Post": opt_out_url and "List-Unsubscribe=One-Click",
        "MIME-Version": "1.0",
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value).encode()
    body = _multipart("alternative", unique, [_text("plain", rendered.text), _text("html", rendered.html)])
    if pdfs:
        body = _multipart("mixed", unique, [body, *([pdf.headers, pdf.body] for pdf in pdfs)])
    return b"".join([head, *body])


def _multipart(subtype: str, unique: str, parts: Sequence[list[bytes]]) -> list[bytes]:
    boundary = f"=_{subtype}_{unique}"  # "=_" cannot occur in quoted-printable or in base64
    pieces = [f'Content-Type: multipart/{subtype};\r\n boundary="{boundary}"\r\n'.encode()]
    for part in parts:
        pieces += [f"\r\n--{boundary}\r\n".encode(), *part]
    return [*pieces, f"\r\n--{boundary}--\r\n".encode()]


def _text(subtype: str, text: str) -> list[bytes]:
    headers = f'Content-Type: text/{subtype}; charset="utf-8"\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n'
    lines = text.encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return [headers.encode(), binascii.b2a_qp(lines).replace(b"\n", b"\r\n")]


@lru_cache(maxsize=1024)
def _pdf_headers(file_name: str) -> bytes:
    part = MIMEPart(policy=SMTP.clone(max_line_length=998))
    part.set_content(b"", "application", "pdf", filename=file_name)
    return part.as_bytes()


def _needs_encoding(text: str) -> bool:
    # Text that merely looks like an encoded word would be decoded by the reader.
    return not text.isascii() or "=?" in text


def _subject(subject: str) -> str:
    return (
        Header(subject, "utf-8", header_name="Subject").encode(linesep="\r\n") if _needs_encoding(subject) else subject
    )


def _mailbox(name: str, address: str) -> str:
    name = one_line(name)[:MAX_NAME_LENGTH]
    if not name:
        return str(wire_form(address))
    # formataddr takes no address with a non-ASCII local part, so it is given the name alone.
    phrase = Charset("utf-8").header_encode(name) if _needs_encoding(name) else formataddr((name, ""))[:-3]
    return f"{phrase} <{wire_form(address)}>"
