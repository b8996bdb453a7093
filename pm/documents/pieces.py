"""A PDF's bytes are stored and read a piece at a time, so that no file has to fit into memory."""

import time
from collections.abc import Iterator
from typing import IO

from sqlalchemy import select

from pm.documents.models import PdfPiece
from pm.extensions.database import connection, db, insert_if_absent
from pm.extensions.paging import chunks, give_way

PIECE_BYTES = 512 * 1024  # stored files depend on it
_PIECES_IN_A_COMMIT = 8


def write_pieces(sha256: str, file: IO[bytes], size: int, committing: bool) -> None:
    """Adds those that are missing, so it also completes an upload that was interrupted."""
    stored = set(connection().scalars(select(PdfPiece.position).filter_by(sha256=sha256)) if committing else ())
    missing = (position for position in range(-(-size // PIECE_BYTES)) if position not in stored)
    for positions in chunks(missing, _PIECES_IN_A_COMMIT):
        started = time.monotonic()
        for position in positions:
            file.seek(position * PIECE_BYTES)
            piece = {"sha256": sha256, "position": position, "content": file.read(PIECE_BYTES)}
            connection().execute(insert_if_absent(PdfPiece), piece)
        if committing:
            db.session.commit()
            give_way(started)


class Pieces(Iterator[bytes]):
    """A committed PDF from any byte on. It holds no connection between pieces, since a download may take an hour."""

    def __init__(self, sha256: str, size: int) -> None:
        self._engine, self._sha256, self._size, self._offset = db.engine, sha256, size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int) -> None:
        self._offset = offset

    def tell(self) -> int:
        return self._offset

    def __next__(self) -> bytes:
        if self._offset >= self._size:
            raise StopIteration
        position, skipped = divmod(self._offset, PIECE_BYTES)
        with self._engine.connect() as own:
            piece = own.scalars(select(PdfPiece.content).filter_by(sha256=self._sha256, position=position)).one()
        self._offset = (position + 1) * PIECE_BYTES
        return piece[skipped:]
