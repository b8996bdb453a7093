"""Whether delivery reports are set up, and when they last came."""

from collections.abc import Sequence

from sqlalchemy import select

from pm.extensions.database import db
from pm.feedback.models import LastReport
from pm.outbox.models import DeliveryReport


def last_reports() -> Sequence[LastReport]:
    return db.session.scalars(select(LastReport).order_by(LastReport.at.desc())).all()


def reports_come() -> bool:
    """A secret alone proves nothing. Until a report has matched an email, pages warn that bounces are not seen."""
    return db.session.scalar(select(DeliveryReport.attempt_id).limit(1)) is not None
