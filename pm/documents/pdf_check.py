"""Whether a buyer could open a file as a PDF. pypdf decides, after the repairs that every PDF reader makes."""

import logging
import time
from io import BytesIO

import pypdf
from flask_babel import gettext as _
from pypdf.errors import FileNotDecryptedError

from pm.errors import UserError

MAX_SECONDS = 3.0  # of processor time, so that a busy machine refuses no good file
MAX_UNPACKED_BYTES = 4 * 1024 * 1024  # of one table of objects; pages and images are not unpacked
_END = b"%%EOF"
_END_WITHOUT_TABLE = b"\nstartxref\n0\n%%EOF\n"  # makes pypdf rebuild the cross-reference table

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each repair, and quotes the file


class _OutOfTime(BaseException):
    """Not an Exception, which pypdf would take for damage and try to repair."""


class _TimedFile(BytesIO):
    def __init__(self, content: bytes, deadline: float) -> None:
        super().__init__(content)
        self._deadline, self._reads = deadline, 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += 1
        # pypdf reads byte by byte, and looking at the clock costs more than that.
        if (size != 1 or self._reads % 100 == 0) and time.thread_time() > self._deadline:
            raise _OutOfTime
        return super().read(size)


def check_pdf(name: str, content: bytes) -> None:
    deadline = time.thread_time() + MAX_SECONDS
    _before, header, rest = content.partition(b"%PDF-")
    body, end, _after = (header + rest).rpartition(_END)
    attempts = (body + end, header + rest + _END_WITHOUT_TABLE) if header else ()
    try:
        if any(_has_pages(_TimedFile(attempt, deadline)) for attempt in attempts):
            return
    except FileNotDecryptedError:
        raise UserError(_("%(name)s opens only with a password. Save it without one.", name=name)) from None
    except _OutOfTime:
        raise UserError(_("%(name)s takes too long to open. Save or export it as a PDF again.", name=name)) from None
    if content.startswith(b"%PDF-"):
        raise UserError(_("%(name)s is not a PDF that can be opened. It is damaged or incomplete.", name=name))
    raise UserError(_("%(name)s is not a PDF. Save or export it as a PDF first.", name=name))


def _has_pages(file: BytesIO) -> bool:
    try:
        with pypdf.apply_configuration(zlib_maximum_output_length=MAX_UNPACKED_BYTES):
            return pypdf.PdfReader(file).pages[0] is not None
    except FileNotDecryptedError:
        raise
    except Exception:  # a damaged file makes pypdf raise errors of every type
        return False
