"""Checks and loads uploaded files of past orders, and discards those that nobody has loaded."""

from collections.abc import Iterable
from threading import Thread

from flask import current_app
from flask.ctx import AppContext
from sqlalchemy import select

from pm import clock
from pm.extensions.database import connection, db
from pm.order_files import uploads
from pm.order_files.models import Load, LoadState


def due() -> Iterable[int]:
    return connection().scalars(select(Load.id).where(Load.due_at <= clock.now()).order_by(Load.id)).all()


def step(row_id: int) -> None:
    state = connection().scalar(select(Load.state).where(Load.id == row_id, Load.due_at <= clock.now()))
    if state == LoadState.LOADING:
        uploads.load_for(row_id, seconds=1)
    elif state in uploads.WAITING:
        uploads.discard(row_id, uploads.WAITING)
        db.session.commit()
    # One check at a time bounds the memory. It can take minutes, so it runs beside the worker, which goes on sending.
    elif state == LoadState.CHECKING and not any(each.is_alive() for each in checks) and uploads.claim_check(row_id):
        checks[:] = [Thread(target=_check, args=(current_app.app_context(), row_id), daemon=True)]
        checks[0].start()


checks: list[Thread] = []  # this process's latest


def _check(context: AppContext, load_id: int) -> None:
    with context:
        uploads.check(load_id)
