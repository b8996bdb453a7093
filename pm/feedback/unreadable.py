"""Reports that could not be read are kept for a while, so that an admin can see what the relay sends."""

import re
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select

from pm import clock
from pm.extensions.bulk import insert_rows
from pm.extensions.database import connection, db
from pm.feedback.models import UnreadableReport
from pm.feedback.reading import Unreadable
from pm.text import shortened, storable

KEPT_FOR = timedelta(days=14)
MOST_KEPT = 100
MAX_LENGTH = 20_000


def keep(kind: str, reports: Sequence[Unreadable]) -> None:
    if not reports:
        return
    rows = [
        {"kind": kind, "at": clock.now(), "error": each.error, "body": storable(shortened(each.body, MAX_LENGTH))}
        for each in reports[-MOST_KEPT:]
    ]
    insert_rows(UnreadableReport, rows)
    newest = select(UnreadableReport.id).order_by(UnreadableReport.id.desc()).limit(MOST_KEPT).correlate(None)
    connection().execute(delete(UnreadableReport).where(UnreadableReport.id.not_in(newest)))


def kept() -> Sequence[UnreadableReport]:
    return db.session.scalars(select(UnreadableReport).order_by(UnreadableReport.id.desc())).all()


def mentioning(address: re.Pattern[str]) -> list[UnreadableReport]:
    return [report for report in kept() if address.search(report.body)]


def prune_unreadable_reports() -> None:
    connection().execute(delete(UnreadableReport).where(UnreadableReport.at < clock.now() - KEPT_FOR))
