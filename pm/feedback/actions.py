"""Takes delivery reports, and makes their secret. Each commits."""

import secrets
from dataclasses import dataclass

from flask_babel import gettext as _
from sqlalchemy import delete

from pm import clock
from pm.accounts import audit
from pm.environment import environment
from pm.errors import UserError
from pm.extensions.bulk import insert_rows
from pm.extensions.database import db, execute_counting_rows, lock, prefer_index_scans
from pm.extensions.encryption import fingerprint
from pm.feedback import unreadable
from pm.feedback.models import LastReport, UnreadableReport
from pm.feedback.reading import Contents
from pm.outbox.delivery.applying import apply_reports
from pm.stores.report_secret import ReportSecret
from pm.text import translatable


@dataclass(frozen=True)
class Taken:
    reports: int
    matched: int  # those about an email of ours
    unreadable: int


def take_reports(kind: str, contents: Contents) -> Taken:
    """`kind` is the way that they came, such as a relay's key."""
    lock(())
    prefer_index_scans()
    taken = Taken(len(contents.reports), apply_reports(contents.reports), len(contents.unreadable))
    unreadable.keep(kind, contents.unreadable)
    last = {"kind": kind, "at": clock.now(), "reports": taken.reports, "matched": taken.matched}
    # A link to confirm stays until reports come.
    keep = () if contents.confirmation_url or contents.reports else ("confirmation_url",)
    insert_rows(LastReport, [last | {"confirmation_url": contents.confirmation_url}], replacing=("kind",), keep=keep)
    db.session.commit()
    return taken


def renew_secret() -> str:
    if environment().feedback_secret:
        raise UserError(_("PM_FEEDBACK_SECRET sets the secret, so it cannot be changed here."))
    secret = secrets.token_hex(24)  # letters and digits, so that it can stand in a URL
    lock(["report secret"])
    db.session.merge(ReportSecret(id=1, fingerprint=fingerprint(secret)))
    audit.record(translatable("made a new secret"), "delivery_reports")
    db.session.commit()
    return secret


def discard_unreadable(newest: int) -> None:
    """Leaves those that came after the admin looked."""
    if count := execute_counting_rows(delete(UnreadableReport).where(UnreadableReport.id <= newest)):
        audit.record(translatable("discarded"), "delivery_reports", count=count)
    db.session.commit()
