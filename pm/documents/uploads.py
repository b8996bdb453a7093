"""Takes in the files of a bulk upload. They are kept for their user until the preview is saved or discarded."""

from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

from flask_babel import gettext as _
from sqlalchemy import delete, func, select, tuple_, update

from pm.documents.file_names import NameReader
from pm.documents.library import current_library, locales_in_use
from pm.documents.models import Upload
from pm.documents.pdfs import MAX_NAME_BYTES, commit_pdf, plain_name
from pm.errors import UserError
from pm.extensions.database import connection, db, insert_if_absent
from pm.matching.patterns import fold

MAX_FILES = 10_000


def uploads_of(user_id: int) -> Sequence[Upload]:
    return db.session.scalars(select(Upload).filter_by(user_id=user_id).order_by(Upload.file_name, Upload.id)).all()


def count_uploads(user_id: int) -> int:
    return connection().execute(select(func.count(Upload.id)).filter_by(user_id=user_id)).scalar_one()


def last_kind(user_id: int) -> str | None:
    return connection().scalar(select(Upload.kind).filter_by(user_id=user_id).order_by(Upload.id.desc()).limit(1))


def add_uploads(
    user_id: int, kind: str, files: Iterable[tuple[str, IO[bytes]]], was_sold: Callable[[str], bool]
) -> None:
    """A file that is refused is listed with the reason. One that is there already only takes the new kind."""
    rows = [_stored(name, content) for name, content in files]
    reader = NameReader(locales_in_use())
    keys = {fold(sku) for row in rows for sku in reader.possible_skus(row["file_name"])}
    listed = current_library().by_exact_sku.keys()
    known = listed | {key for key in keys - listed if was_sold(key)}
    for row in rows:
        row |= vars(reader.read(row["file_name"], known)) | {"user_id": user_id, "kind": kind}
    connection().execute(insert_if_absent(Upload), rows)
    these = tuple_(Upload.file_name, Upload.sha256).in_([(row["file_name"], row["sha256"]) for row in rows])
    connection().execute(update(Upload).filter_by(user_id=user_id).where(these).values(kind=kind))
    if count_uploads(user_id) > MAX_FILES:
        raise UserError(_("Upload at most 10,000 files at once. Save these first."), "files")
    db.session.commit()


def discard_uploads(user_id: int) -> None:
    connection().execute(delete(Upload).filter_by(user_id=user_id))


def _stored(name: str, content: IO[bytes]) -> dict[str, Any]:
    try:
        return {**commit_pdf(name, content), "refusal": None}
    except UserError as error:
        return {"file_name": plain_name(name)[:MAX_NAME_BYTES], "size": 0, "sha256": "", "refusal": str(error)}
