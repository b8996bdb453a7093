"""Actions on emails, suppressions and the pause. Each commits."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO, Any, NamedTuple

from flask_babel import gettext as _
from sqlalchemy import ColumnElement, and_, delete, func, select

from pm.accounts import audit
from pm.errors import UserError
from pm.extensions.database import connection, db
from pm.extensions.paging import chunks
from pm.outbox import opt_out_files, reasons
from pm.outbox.by_hand import changes
from pm.outbox.by_hand.changes import ActionResult
from pm.outbox.models import IS_PENDING, Email
from pm.outbox.restores.doubts import fail_in_doubt
from pm.outbox.restores.models import Restore
from pm.outbox.restores.pause import Pause, end_pause, notice_restore
from pm.outbox.suppression import WHOLE_DOMAIN, Suppression, opt_back_in, suppress
from pm.spreadsheets.findings import FileFindings
from pm.stores.lookup import buyer_key, buyer_reference
from pm.stores.models import Store
from pm.text import short_line, translatable

logger = logging.getLogger("pm.sending")

MOST_IDS_AUDITED = 50  # more are recorded as a range


@dataclass(frozen=True)
class Selection:
    """The emails that were ticked, or all that a filter finds."""

    which: ColumnElement[bool]
    ticked: Sequence[int] = ()
    audit_details: dict[str, Any] = field(default_factory=dict)

    def as_of(self, asked_at: datetime) -> ColumnElement[bool]:
        """Leaves out the emails that were queued after the question."""
        return and_(self.which, Email.created_at <= asked_at)


class LoadedOptOuts(NamedTuple):
    findings: FileFindings
    new: int = 0
    already_there: int = 0


def forecast_cancel(which: ColumnElement[bool]) -> dict[str, int]:
    """Counts by status. Cancel takes the Pending ones. Those that are being sent are not counted."""
    return changes.count_by_status(and_(which, ~changes.BEING_SENT))


def cancel(emails: Selection, asked_at: datetime, admin: str) -> ActionResult:
    return change_in_batches(
        emails, asked_at, translatable("cancelled"), lambda which: changes.cancel_by_admin(which, admin)
    )


def add_suppression(address: str, store_id: int | None, note: str | None) -> None:
    """`*@example.com` stands for every address of that domain."""
    if "*" in address.removeprefix(WHOLE_DOMAIN):
        raise UserError(_("A * can only stand for all that comes before the @, as in *@example.com."), "address")
    if not suppress(address, reasons.ADDED_BY_ADMIN.with_detail(note or ""), store_id):
        raise UserError(_("This address is on the list already. Enter another, or go back."), "address")
    audit.record(translatable("added"), "suppressions", buyer_reference(buyer_key(address)), store_id=store_id)
    db.session.commit()


def import_opt_outs(file: IO[bytes], name: str, store: Store | None, most_rows: int | None = None) -> LoadedOptOuts:
    """Without a store, for every store, also later ones. A file with a problem loads nothing."""
    store_id, findings, new = store.id if store else None, FileFindings(), 0
    db.session.commit()  # reading takes long, and needs no transaction
    keys = opt_out_files.read_addresses(file, findings, most_rows)
    if findings.problems:
        return LoadedOptOuts(findings)
    details = {"count": len(keys), "store_id": store_id}
    audit.record(translatable("imported"), "suppressions", short_line(name), **details)
    for chunk in chunks(keys):
        new += opt_out_files.opt_out(chunk, store_id)
        db.session.commit()  # chunk by chunk, so that intake never waits long for SQLite's lock
    db.session.commit()
    return LoadedOptOuts(findings, new, len(keys) - new)


def lift_suppression(entry: Suppression) -> None:
    _lift(Suppression.id == entry.id)


def forecast_lifting(which: ColumnElement[bool]) -> tuple[int, int]:
    """How many `lift_suppressions` would lift, and the newest one's id."""
    count, newest = db.session.execute(select(func.count(), func.max(Suppression.id)).where(_liftable(which))).one()
    return count, newest


def lift_suppressions(which: ColumnElement[bool], newest: int) -> int:
    """Leaves what was suppressed after the question was asked."""
    return _lift(and_(_liftable(which), Suppression.id <= newest))


def set_opt_out(address: str, store_id: int, opted_out: bool, rule_id: int | None = None) -> None:
    """The buyer's own choice, which the audit trail does not record."""
    if opted_out:
        suppress(address, reasons.UNSUBSCRIBED, store_id, rule_id)
    else:
        opt_back_in(address, store_id)
    db.session.commit()


def pause_if_restored() -> Pause | None:
    pause = notice_restore()
    db.session.commit()
    return pause


def resume_moved() -> None:
    end_pause()
    audit.record(translatable("resumed after a move"), "emails")
    db.session.commit()
    logger.info("Sending goes on after a move")


def resume_restored(until: datetime) -> int:
    """Returns the number of emails that it failed. Commits in steps, so that no order waits. The pause ends last."""
    db.session.add(Restore(until=until))
    db.session.commit()
    failed = 0
    for ids in chunks(connection().scalars(select(Email.id).where(IS_PENDING).order_by(Email.id)).all()):
        failed += fail_in_doubt(Email.id.in_(ids), until)
        db.session.commit()
    end_pause()
    audit.record(translatable("resumed after a restore"), "emails", original_ran_until=until, in_doubt=failed)
    db.session.commit()
    logger.info("Sending goes on after a restore. Emails that may have been delivered: %s", failed)
    return failed


def change_in_batches(
    emails: Selection, asked_at: datetime, action: str, change: Callable[[ColumnElement[bool]], ActionResult]
) -> ActionResult:
    total, asked_about = ActionResult(), emails.as_of(asked_at)
    for ids in [emails.ticked] if emails.ticked else changes.in_batches(asked_about):
        # The filter again, since a row may have left it after its id was read.
        total += (result := change(and_(Email.id.in_(ids), emails.which.is_(True))))
        commit_change(action, ids, result, **emails.audit_details)
    return total


def commit_change(action: str, ids: Sequence[int], result: ActionResult, **details: object) -> None:
    if result.changed:
        subject = ", ".join(map(str, ids)) if len(ids) <= MOST_IDS_AUDITED else f"{min(ids)}–{max(ids)}"
        audit.record(action, "emails", subject, count=result.changed, **details)
    db.session.commit()


def _liftable(which: ColumnElement[bool]) -> ColumnElement[bool]:
    """An opt-out is one buyer's wish, so it is never lifted in bulk."""
    return and_(which, Suppression.store_id.is_(None))


def _lift(which: ColumnElement[bool]) -> int:
    rows = db.session.execute(delete(Suppression).where(which).returning(Suppression.buyer_key, Suppression.store_id))
    for key, store_id in (lifted := rows.all()):
        audit.record(translatable("lifted"), "suppressions", buyer_reference(key), store_id=store_id)
    db.session.commit()
    return len(lifted)
