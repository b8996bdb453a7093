"""The API tells a shop's program why it refuses a request. The merchant must hear of it too."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from pm.extensions.database import db
from pm.intake.notifications.models import Notification, NotificationOutcome
from pm.intake.notifications.receiving import problem_in
from pm.intake.payloads import BrokenJson
from pm.stores.models import Source


@contextmanager
def noting_refusal(source: Source) -> Iterator[None]:
    """Keeps the reason, and nothing of the request."""
    try:
        yield
    except (BrokenJson, ValidationError) as error:
        note = problem_in(error)
        db.session.add(
            Notification(source_id=source.id, topic="events", outcome=NotificationOutcome.REFUSED, note=note)
        )
        db.session.commit()
        raise
