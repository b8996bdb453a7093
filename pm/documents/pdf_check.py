"""Whether a buyer could open a file as a PDF. pypdf decides, after the repairs that every PDF reader makes."""

import logging
import time
from io import SEEK_CUR, SEEK_END, SEEK_SET, BufferedReader, RawIOBase
from typing import IO, Any

import pypdf
from flask_babel import gettext as _
from pypdf.errors import FileNotDecryptedError

from pm.errors import UserError

MAX_SECONDS = 3.0  # of processor time, so that a busy machine refuses no good file
_TIMED_BYTES = 20 * 1024 * 1024  # a larger file has more time in proportion, since it has more objects
MAX_UNPACKED_BYTES = 4 * 1024 * 1024  # of one table of objects; pages and images are not unpacked
_SCAN_BYTES = 1024 * 1024
_HEADER = b"%PDF-"
_END = b"%%EOF"
_END_WITHOUT_TABLE = b"\nstartxref\n0\n%%EOF\n"  # makes pypdf rebuild the cross-reference table

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each repair, and quotes the file


class _OutOfTime(BaseException):
    """Not an Exception, which pypdf would take for damage and try to repair."""


class _Excerpt(RawIOBase):
    """A range of a file followed by other bytes, without a copy of it."""

    def __init__(self, file: IO[bytes], start: int, end: int, suffix: bytes = b"") -> None:
        self._file, self._start, self._length, self._suffix, self._at = file, start, end - start, suffix, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = SEEK_SET, /) -> int:
        origin = {SEEK_SET: 0, SEEK_CUR: self._at, SEEK_END: self._length + len(self._suffix)}[whence]
        self._at = max(origin + offset, 0)
        return self._at

    def readinto(self, buffer: Any, /) -> int:
        if self._at < self._length:
            self._file.seek(self._start + self._at)
            data = self._file.read(min(len(buffer), self._length - self._at))
        else:
            data = self._suffix[self._at - self._length :][: len(buffer)]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


class _TimedFile(BufferedReader):
    def __init__(self, excerpt: _Excerpt, deadline: float) -> None:
        super().__init__(excerpt)
        self._deadline, self._reads = deadline, 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += 1
        # pypdf reads byte by byte, and looking at the clock costs more than that.
        if (size != 1 or self._reads % 100 == 0) and time.thread_time() > self._deadline:
            raise _OutOfTime
        return super().read(size)


def check_pdf(name: str, file: IO[bytes]) -> None:
    (start, end), size = _bounds(file), file.seek(0, SEEK_END)
    deadline = time.thread_time() + MAX_SECONDS * max(size / _TIMED_BYTES, 1)
    attempts = (_Excerpt(file, start, max(start, end)), _Excerpt(file, start, size, _END_WITHOUT_TABLE))
    try:
        if start >= 0 and any(_has_pages(_TimedFile(attempt, deadline)) for attempt in attempts):
            return
    except FileNotDecryptedError:
        raise UserError(_("%(name)s opens only with a password. Save it without one.", name=name)) from None
    except _OutOfTime:
        raise UserError(_("%(name)s takes too long to open. Save or export it as a PDF again.", name=name)) from None
    if start == 0:
        raise UserError(_("%(name)s is not a PDF that can be opened. It is damaged or incomplete.", name=name))
    raise UserError(_("%(name)s is not a PDF. Save or export it as a PDF first.", name=name))


def _bounds(file: IO[bytes]) -> tuple[int, int]:
    """Where the first header starts and where the last end marker ends, each -1 if there is none."""
    start = end = -1
    for offset in range(0, file.seek(0, SEEK_END), _SCAN_BYTES):
        file.seek(offset)
        data = file.read(_SCAN_BYTES + len(_END))  # a marker may lie across two reads
        if start < 0 and (found := data.find(_HEADER)) >= 0:
            start = offset + found
        if (found := data.rfind(_END)) >= 0:
            end = offset + found + len(_END)
    return start, end


def _has_pages(file: _TimedFile) -> bool:
    try:
        with pypdf.apply_configuration(zlib_maximum_output_length=MAX_UNPACKED_BYTES):
            return pypdf.PdfReader(file).pages[0] is not None
    except FileNotDecryptedError:
        raise
    except Exception:  # a damaged file makes pypdf raise errors of every type
        return False
