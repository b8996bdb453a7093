"""Stores an uploaded order file in the database, checks it, and loads it once an admin agrees."""

import logging
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from io import BytesIO
from itertools import count
from tempfile import TemporaryFile
from typing import IO, Any

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.exc import SQLAlchemyError

from pm import clock
from pm.addresses import address_key, keys_in
from pm.extensions.database import connection, db, execute_counting_rows, insert_if_absent
from pm.order_files.batches import load_batch, read_batch
from pm.order_files.checking import checked_orders
from pm.order_files.findings import Findings
from pm.order_files.models import Load, LoadPart, LoadState
from pm.spreadsheets.problems import Unreadable
from pm.spreadsheets.sheets import unpacked_size
from pm.text import translatable

logger = logging.getLogger("pm.jobs")

PART_BYTES = 1024 * 1024
KEPT_FOR = timedelta(days=1)  # then a file that nobody has loaded is discarded
CHECK_LEASE = timedelta(minutes=2)
MAX_HELD_NUMBERS = 1_000
WAITING = (LoadState.UPLOADING, LoadState.REFUSED, LoadState.READY)
_FORGOTTEN = {"findings": None, "columns": None}  # they may quote a buyer


class _Overtaken(Exception):
    """The load was discarded, or another worker has finished its check."""


def keep_upload(source_id: int, file_name: str, file: IO[bytes]) -> Load:
    db.session.add(load := Load(source_id=source_id, file_name=file_name, due_at=clock.now() + KEPT_FOR))
    db.session.flush()
    for position, content in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
        _keep_part(load.id, False, position, content)
    _change(load.id, [LoadState.UPLOADING], state=LoadState.CHECKING, size=file.tell(), due_at=clock.now())
    db.session.commit()
    return load


def is_quick_to_check(load: Load, most_bytes: int) -> bool:
    """An archive of a few kilobytes can unpack to many megabytes. Markup makes a workbook ten times its text."""
    return load.size <= most_bytes and unpacked_size(BytesIO(b"".join(_file_parts(load.id)))) <= 10 * most_bytes


def check_again(load: Load, **choices: object) -> bool:
    """Returns False if it is too late, because the file is no longer kept."""
    has_file = select(LoadPart.position).filter_by(load_id=load.id, is_batch=False).exists()
    checked_states = [LoadState.REFUSED, LoadState.READY]
    if again := _change(load.id, checked_states, has_file, state=LoadState.CHECKING, due_at=clock.now(), **choices):
        connection().execute(delete(LoadPart).filter_by(load_id=load.id, is_batch=True))
    db.session.commit()
    return again


def claim_check(load_id: int) -> bool:
    claimed = _change(load_id, [LoadState.CHECKING], Load.due_at <= clock.now(), due_at=clock.now() + CHECK_LEASE)
    db.session.commit()
    return claimed


def check(load_id: int) -> None:
    """Checks the whole file in one go, since a workbook cannot be read from its middle. If interrupted, it restarts."""
    with suppress(_Overtaken):
        try:
            findings = _check_and_keep_batches(load_id)
        except (_Overtaken, SQLAlchemyError):
            raise
        except Exception:  # to try the same file again would only fail again
            logger.exception("The check of load %s failed", load_id)
            db.session.rollback()
            findings = Findings()
            findings.refuse(Unreadable(translatable("The check failed. The server's log has the cause.")))
        state = LoadState.REFUSED if findings.problems else LoadState.READY
        outcome = {"state": state, "findings": findings.model_dump(), "orders": findings.orders, "percent": 0}
        is_noted = _change(load_id, [LoadState.CHECKING], due_at=clock.now() + KEPT_FOR, **outcome)
        if is_noted and not findings.headings:  # otherwise the admin may have it read in another way
            connection().execute(delete(LoadPart).filter_by(load_id=load_id, is_batch=False))
    db.session.commit()


def start(load: Load) -> bool:
    """The caller commits."""
    if started := _change(load.id, [LoadState.READY], state=LoadState.LOADING, due_at=clock.now(), **_FORGOTTEN):
        connection().execute(delete(LoadPart).filter_by(load_id=load.id, is_batch=False))
    return started


def load_for(load_id: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    while _load_next_batch(load_id) and time.monotonic() < end:
        pass


def discard(load_id: int, states: Iterable[LoadState] = (*WAITING, LoadState.CHECKING, LoadState.LOADING)) -> bool:
    """Orders that were loaded already stay. The caller commits."""
    if discarded := _change(load_id, states, state=LoadState.DISCARDED, due_at=None, **_FORGOTTEN):
        connection().execute(delete(LoadPart).filter_by(load_id=load_id))
    return discarded


def uploads_mentioning(address: str) -> list[dict[str, Any]]:
    """Returns the buyer's orders in files that are checked and not yet loaded."""
    key, found = address_key(address), []
    batches = select(LoadPart.load_id, LoadPart.position, Load.file_name).join(Load).where(LoadPart.is_batch)
    for load_id, position, file_name in connection().execute(batches).all():
        if (batch := _part(load_id, True, position)) and key.partition("@")[0] in batch.decode().lower():
            snapshots = (order.snapshot for order in read_batch(batch) if key in keys_in(order.snapshot.customer.email))
            found += [
                {"load": load_id, "file": file_name, "order": snapshot.model_dump(mode="json")}
                for snapshot in snapshots
            ]
    return found


def uploads_to_discard(address: str) -> dict[int, str]:
    """Names, by id, each file that holds the buyer, and each unchecked one, which might."""
    holding = Load.id.in_({each["load"] for each in uploads_mentioning(address)})
    unchecked = Load.state.in_([LoadState.UPLOADING, LoadState.CHECKING, LoadState.REFUSED])
    files = select(Load.id, Load.file_name).where(holding | unchecked).order_by(Load.id)
    return {file.id: file.file_name for file in connection().execute(files)}


def erase_uploads(address: str) -> int:
    """The caller commits."""
    # A checked file may name the buyer in a column that was not read.
    ready = select(Load.id).filter_by(state=LoadState.READY)
    connection().execute(delete(LoadPart).where(LoadPart.load_id.in_(ready), ~LoadPart.is_batch))
    return sum(map(discard, uploads_to_discard(address)))


def _check_and_keep_batches(load_id: int) -> Findings:
    renewed_at = 0.0

    def renew(share: float, at_once: bool = False) -> None:
        nonlocal renewed_at
        if at_once or time.monotonic() > renewed_at + 1:
            if not _change(load_id, [LoadState.CHECKING], percent=int(share * 100), due_at=clock.now() + CHECK_LEASE):
                raise _Overtaken
            renewed_at = time.monotonic()
            if not at_once:
                db.session.commit()

    if not (load := db.session.get(Load, load_id)):
        raise _Overtaken
    with TemporaryFile() as file:
        file.writelines(_file_parts(load_id))
        with checked_orders(file, load.source, load.date_order, renew, load.columns) as (findings, batches):
            for position, batch in enumerate(batches):
                renew(1, at_once=True)  # in the batch's transaction, so that none is left behind by a discard
                _keep_part(load_id, True, position, batch)
    return findings


def _load_next_batch(load_id: int) -> bool:
    load = db.session.get(Load, load_id, populate_existing=True)
    if not load or load.state != LoadState.LOADING or not (batch := _part(load_id, True, load.cursor)):
        return False
    orders, position = read_batch(batch), load.cursor
    done = load.orders_new + load.orders_held + len(orders)
    # Moving the cursor takes the row's lock, so a batch counts once however many workers are at it.
    if _change(load_id, [LoadState.LOADING], Load.cursor == position, cursor=position + 1):
        held = [order.snapshot.number or order.snapshot.id for order in load_batch(load.source_id, orders)]
        load.orders_new, load.orders_held = load.orders_new + len(orders) - len(held), load.orders_held + len(held)
        load.held_numbers = [*(load.held_numbers or ()), *held][:MAX_HELD_NUMBERS]
        load.percent = 100 * done // load.orders
        if done == load.orders:
            load.state, load.due_at = LoadState.DONE, None
        connection().execute(delete(LoadPart).filter_by(load_id=load_id, is_batch=True, position=position))
    db.session.commit()
    return True


def _change(load_id: int, states: Iterable[LoadState], *conditions: ColumnElement[bool], **values: object) -> bool:
    change = update(Load).where(Load.id == load_id, Load.state.in_(states), *conditions)
    return bool(execute_counting_rows(change.values(values)))


def _keep_part(load_id: int, is_batch: bool, position: int, content: bytes) -> None:
    part = {"load_id": load_id, "is_batch": is_batch, "position": position, "content": zlib.compress(content, 1)}
    connection().execute(insert_if_absent(LoadPart), part)
    db.session.commit()


def _part(load_id: int, is_batch: bool, position: int) -> bytes | None:
    query = select(LoadPart.content).filter_by(load_id=load_id, is_batch=is_batch, position=position)
    return (content := connection().scalar(query)) and zlib.decompress(content)


def _file_parts(load_id: int) -> Iterator[bytes]:
    for position in count():
        if not (content := _part(load_id, False, position)):
            return
        yield content
