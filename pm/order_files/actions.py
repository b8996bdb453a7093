"""Actions on files of past orders. Each commits."""

from collections.abc import Iterable, Iterator
from typing import IO

from flask_babel import gettext as _

from pm.accounts import audit
from pm.errors import UserError
from pm.extensions.database import db
from pm.order_files import uploads
from pm.order_files.batches import PastOrder, load_batch, read_batch
from pm.order_files.findings import Findings
from pm.order_files.models import Load
from pm.stores.models import Source
from pm.text import short_line, storable, translatable

SMALL_FILE_BYTES = 100 * 1024  # quicker to deal with at once than to wait for a worker


def upload(source: Source, file_name: str, file: IO[bytes]) -> Load:
    """Loads nothing. The check's findings say what `start` would load.

    Refuses a small file that holds no table, since no other reading of its columns could help.
    """
    _check_if_small(load := uploads.keep_upload(source.id, short_line(file_name), file))
    findings = Findings.model_validate(load.findings or {})
    if findings.problems and not findings.headings:
        db.session.delete(load)
        db.session.commit()
        raise UserError(findings.problems[0].words, "file")
    return load


def choose_date_order(load: Load, date_order: str) -> None:
    _check_again(load, date_order=date_order)


def choose_columns(load: Load, columns: dict[str, str]) -> None:
    """`columns` says by heading what each column holds. An empty name leaves it unused."""
    if len(names := [name for name in columns.values() if name]) > len(set(names)):
        raise UserError(_("Two columns are read as the same thing. Change one of them."))
    _check_again(load, columns=columns)


def start(load: Load) -> None:
    if uploads.start(load):
        _record_start(load.source, load.file_name, load.orders)
    db.session.commit()
    if load.size <= SMALL_FILE_BYTES:
        uploads.load_for(load.id, seconds=2)


def discard(load: Load) -> bool:
    if discarded := uploads.discard(load.id):
        audit.record(translatable("discarded"), "loads", load.file_name)
    db.session.commit()
    return discarded


def load_now(
    source: Source, file_name: str, count: int, batches: Iterable[bytes]
) -> Iterator[tuple[int, list[PastOrder]]]:
    """Loads a checked file without a worker. Yields each batch's size, and its orders that were already there."""
    _record_start(source, storable(file_name), count)
    for batch in map(read_batch, batches):
        held = load_batch(source.id, batch)
        db.session.commit()
        yield len(batch), held


def _record_start(source: Source, file_name: str, count: int) -> None:
    audit.record(translatable("started"), "loads", file_name, source=source.code, count=count)


def _check_again(load: Load, **choices: object) -> None:
    if not uploads.check_again(load, **choices):
        raise UserError(_("This file can no longer be read in another way. Upload it again."))
    _check_if_small(load)


def _check_if_small(load: Load) -> None:
    if uploads.is_quick_to_check(load, SMALL_FILE_BYTES) and uploads.claim_check(load.id):
        uploads.check(load.id)
