from io import BytesIO
from itertools import chain, repeat
from types import SimpleNamespace

import pytest
from pypdf import PdfWriter

from pm.documents import pdf_check
from pm.documents.pdfs import MEGABYTE, pdf_content, store_pdf
from pm.errors import UserError
from tests.support.builders import PDF

pytestmark = [pytest.mark.one_database, pytest.mark.usefixtures("app")]


def encrypted(user_password, algorithm="AES-128"):
    writer = PdfWriter(clone_from=BytesIO(PDF))
    writer.encrypt(user_password, "owner", algorithm=algorithm)
    writer.write(file := BytesIO())
    return file.getvalue()


OPENS = {
    "a line before the header": b"Notice: undefined index\r\n" + PDF,
    "a page after the end": PDF + b"<html>\n" * 1000,
    "a wrong pointer to the table": PDF.replace(b"startxref\n", b"startxref\n1"),
    "no pointer to the table": PDF.partition(b"startxref")[0],
    "a table that points astray": PDF.replace(b"1 0 obj", b"% moved along\n1 0 obj"),
    "an owner password": encrypted(""),
    "an owner password, with RC4": encrypted("", "RC4-128"),
}
REFUSED = {
    "the first 40 bytes": (PDF[:40], "damaged or incomplete"),
    "the first half": (PDF[: len(PDF) // 2], "damaged or incomplete"),
    "only a header and an end": (b"%PDF-1.4\ntext\n%%EOF\n", "damaged or incomplete"),
    "no page": (PDF.replace(b"[3 0 R]/Count 1", b"[     ]/Count 0"), "damaged or incomplete"),
    "pages in a circle": (PDF.replace(b"[3 0 R]", b"[2 0 R]"), "damaged or incomplete"),
    "a password to open it": (encrypted("secret"), "only with a password"),
}


@pytest.mark.parametrize("case", OPENS)
def test_what_a_reader_opens_is_stored_unchanged(case):
    assert pdf_content(store_pdf("sheet.pdf", OPENS[case])["sha256"]) == OPENS[case]


@pytest.mark.parametrize("case", REFUSED)
def test_what_a_buyer_could_not_open_is_refused(case):
    content, reason = REFUSED[case]
    with pytest.raises(UserError, match=reason):
        store_pdf("sheet.pdf", content)


def test_a_file_that_keeps_the_reader_busy_is_refused(monkeypatch):
    monkeypatch.setattr(pdf_check, "MAX_SECONDS", 0.01)
    with pytest.raises(UserError, match="takes too long"):
        store_pdf("sheet.pdf", PDF.replace(b"/Count 1", b"/Count 1/Junk[" + b"[] " * 500_000 + b"]"))


def test_a_larger_file_has_more_time(monkeypatch):
    monkeypatch.setattr(pdf_check, "time", SimpleNamespace(thread_time=chain([0], repeat(4)).__next__))
    pdf_check.check_pdf("manual.pdf", BytesIO(PDF + bytes(28 * MEGABYTE)))
