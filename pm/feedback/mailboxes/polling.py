"""The background task that takes the reports from a mailbox's new messages."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, or_, select, update

from pm import clock
from pm.extensions.database import connection, db, execute_counting_rows
from pm.extensions.reason import ReasonError
from pm.feedback.actions import take_reports
from pm.feedback.mailboxes.definition import login_of
from pm.feedback.mailboxes.imap import Folder, open_folder
from pm.feedback.messages import read_message
from pm.feedback.models import Mailbox
from pm.feedback.reading import Contents
from pm.outbox.delivery.tokens import find_token

INTERVAL = timedelta(minutes=1)
RETRY_AFTER = timedelta(minutes=5)  # also when the worker dies
FIRST_LOOK = timedelta(days=30)
WARN_AFTER = timedelta(minutes=15)
STEP_SECONDS = 1.0


@dataclass
class _Progress:
    uid_validity: int
    last_uid: int
    contents: Contents = field(default_factory=Contents)
    has_more: bool = False


def due() -> Sequence[int]:
    return connection().scalars(select(Mailbox.id).where(_is_due())).all()


def step(mailbox_id: int) -> None:
    """The cursor is committed with the reports, so none is lost."""
    lease = clock.now() + RETRY_AFTER
    if not _update(Mailbox.id == mailbox_id, _is_due(), due_at=lease):
        db.session.rollback()
        return
    mailbox = db.session.get_one(Mailbox, mailbox_id, populate_existing=True)
    login, name, progress = login_of(mailbox), mailbox.folder, _Progress(mailbox.uid_validity, mailbox.last_uid)
    db.session.commit()  # no transaction stays open while we wait for the network
    try:
        with open_folder(login, name) as folder:
            _read(folder, progress)
        now = clock.now()
        state: dict[str, Any] = {"error": None, "read_at": now, "due_at": now if progress.has_more else now + INTERVAL}
    except ReasonError as error:
        state = {"error": error.reason}
    # Saving the mailbox ends the lease, since the cursor may then be another folder's.
    cursor = {"uid_validity": progress.uid_validity, "last_uid": progress.last_uid}
    _update(Mailbox.id == mailbox_id, Mailbox.due_at == lease, **state, **cursor)
    if progress.contents.reports or progress.contents.unreadable:
        take_reports("mailbox", progress.contents)
    db.session.commit()


def failing_mailboxes() -> Sequence[Any]:
    """The id, code and error of each. A short break of one that worked is not worth a warning."""
    is_stale = or_(Mailbox.read_at.is_(None), Mailbox.read_at < clock.now() - WARN_AFTER)
    failing = select(Mailbox.id, Mailbox.code, Mailbox.error).where(Mailbox.error.is_not(None), is_stale)
    return connection().execute(failing.order_by(Mailbox.id)).all()


def _read(folder: Folder, progress: _Progress) -> None:
    if folder.uid_validity != progress.uid_validity:
        progress.uid_validity, progress.last_uid = folder.uid_validity, 0  # a report that comes twice does no harm
    uids = folder.uids_after(progress.last_uid, since=(clock.now() - FIRST_LOOK).date())
    end = time.monotonic() + STEP_SECONDS
    for uid in uids:
        contents = read_message(folder.beginning_of(uid))
        # Without our token it is somebody else's mail, of which nothing is kept.
        progress.contents.reports += [each for each in contents.reports if each.token]
        progress.contents.unreadable += [each for each in contents.unreadable if find_token(each.body)]
        progress.last_uid, progress.has_more = uid, uid != uids[-1]
        if time.monotonic() > end:
            break


def _is_due() -> ColumnElement[bool]:
    """No wait is longer than RETRY_AFTER, unless the clock was put back."""
    now = clock.now()
    return or_(Mailbox.due_at <= now, Mailbox.due_at > now + 2 * RETRY_AFTER)


def _update(*conditions: ColumnElement[bool], **values: Any) -> int:
    return execute_counting_rows(update(Mailbox).where(*conditions).values(values))
